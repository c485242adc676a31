"""The report's structure. Its docstrings become the JSON Schema's descriptions."""

from typing import Annotated, Any, Final, Literal

import msgspec
from msgspec import Meta, Struct

from figbench.backend.interface import Mode, Platform, Precision
from figbench.check.verdict import Finding
from figbench.report.conditions import Conditions, Flag, Joules, MeasuredPrecision
from figbench.spec.layers import Count
from figbench.spec.workload import Workload

Failure = Literal["wrong_result", "oom", "unsupported", "timeout", "crashed"]
Status = Literal["ok", Failure]
Size = Literal["standard", "large"]
Task = Literal["training", "inference"]
Limit = Literal["arithmetic", "memory", "transfer"]
UntilOutcome = Literal["reached", "budget_spent"]
Seconds = Annotated[float, Meta(ge=1e-9, le=1e9)]
StepSeconds = Annotated[list[Seconds], Meta(min_length=1)]
Bytes = Annotated[int, Meta(ge=-(2**60), le=2**60)]

SCHEMA: Final = 1


class Host(Struct, frozen=True):
    """The machine. `usable_cores` are those that this process may run on, and
    `quota_cores` is a container's limit on their time, if it has one."""

    name: str
    system: str
    cpu: str
    usable_cores: int
    quota_cores: float | None
    memory_bytes: Bytes
    python: str


class Device(Struct, frozen=True):
    """What was measured. A card's identity is its UUID; a CPU has none. `cuda_version` is the
    newest that the driver runs."""

    platform: Platform
    name: str
    memory_bytes: Bytes
    uuid: str | None = None
    compute_capability: tuple[int, int] | None = None
    driver: str | None = None
    cuda_version: tuple[int, int] | None = None


class Ceilings(Struct, frozen=True):
    """The best rates of a short probe through one backend. If it failed, there is a `reason`.

    A copy counts bytes read and written. There is no host-to-device rate on a CPU.
    """

    backend: str
    precision: Precision
    copy_bytes_per_second: float | None
    matrix_flops_per_second: float | None
    host_to_device_bytes_per_second: float | None
    reason: str | None


class Roofline(Struct, frozen=True):
    """The shortest step that the run's best ceilings allow, which of them sets it, and its share
    of the measured step."""

    limit: Limit
    floor_seconds: float
    share: float


class Until(Struct, frozen=True):
    """How far an interval may reach from its centre, as a share, and the time for added repeats."""

    target: float
    budget_seconds: float
    spent_seconds: float


class Interval(Struct, frozen=True):
    """The median over repeats, and a 95% t-interval on their logarithms (null with one repeat)."""

    median: float
    low: float | None
    high: float | None


class EpochInterval(Interval, frozen=True):
    """Projected if the timed epochs were cut short."""

    projected: bool


class Memory(Struct, frozen=True):
    """Three different measures. Each null has its reason under its name in `missing`."""

    allocator_peak_bytes: Bytes | None
    process_peak_bytes: Bytes | None
    device_delta_bytes: Bytes | None
    missing: dict[str, str]


class Energy(Struct, frozen=True):
    """The whole card's. Both figures are null, with a `reason`, unless every repeat has one."""

    joules_per_epoch: Interval | None
    images_per_joule: Interval | None
    reason: str | None


class Goal(Struct, frozen=True):
    """The accuracy that `figbench train` was to reach, and the pictures on which."""

    accuracy: float
    validation_digest: str
    validation_count: Count


class Attempt(Struct, frozen=True):
    """One seed's training towards a goal, with each epoch's time and validation accuracy.

    `epoch_seconds` are of training alone. `wall_seconds` and the card's `joules` also cover scoring
    and saving; where they are null there is a `reason`.
    """

    seed: int
    reached: bool
    epoch_seconds: StepSeconds
    accuracies: list[float]
    wall_seconds: float | None
    joules: Joules | None
    reason: str | None


class Repeat(Struct, frozen=True):
    """One fresh process. `step_seconds` and `losses` hold one mean for each timed epoch.

    `slow_step_seconds` is the 99th percentile of inference's latency, given 100 steps or more.
    """

    compile_seconds: float
    warmup_seconds: float
    step_seconds: StepSeconds
    losses: list[float]
    memory: Memory
    conditions: Conditions
    slow_step_seconds: float | None = None
    attempt: Attempt | None = None


class Check(Struct, frozen=True):
    """Each repeat's comparisons with the float64 reference, and the time that they all took.

    Stock mode draws its own masks, so a network that has dropout is checked `without_dropout`.
    """

    passed: bool
    without_dropout: bool
    seconds: float
    findings: list[list[Finding]]


class Digests(Struct, frozen=True):
    """SHA-256 of the maths, the training set, and the initial weights with the first epoch."""

    spec: str
    data: str
    plan: str


class DataSource(Struct, frozen=True):
    """Generated pictures have the workload's shape and count, but are not its tutorial's data.

    Otherwise `name` is the last part of the path that was given, `form` says what was found there,
    and `skipped` counts the files that did not decode.
    """

    name: str
    generated: bool
    count: Count
    form: str | None = None
    skipped: int = 0

    def __str__(self) -> str:
        if self.generated:
            return f"{self.count:,} generated pictures ({self.name})"
        skipped = f", {self.skipped:,} skipped" * bool(self.skipped)
        return f"{self.count:,} pictures from {self.name} ({self.form}{skipped})"


class Lowering(Struct, frozen=True):
    """How the backend ran. `environment` has the variables that affect speed or precision."""

    revision: int
    choices: tuple[str, ...]
    libraries: dict[str, str]
    environment: dict[str, str]


class Result(Struct, frozen=True, kw_only=True):
    """One workload on one backend. Unless the status is ok, there is a reason and no figure.

    `size` is null for a batch that is neither of the workload's own. `spread` is the standard
    deviation of the repeats' logarithms. `repeats_before_failure` are kept for resuming, and
    `earlier_failures` are those that a resumed run tried again. A `soak` is a nightly run's one
    long process, which is checked several times. With a `goal`, each repeat is another seed, and
    the figures to it are null unless all reached it.
    """

    workload: str
    backend: str
    mode: Mode
    precision: Precision
    batch: Count
    size: Size | None
    parameters: int
    seed: int
    status: Status
    reason: str | None
    flags: list[Flag]
    digests: Digests
    data: DataSource
    steps_per_epoch: Count
    timed_steps: Count
    soak: bool = False
    task: Task = "training"
    goal: Goal | None = None
    seconds_to_goal: Interval | None = None
    joules_to_goal: Interval | None = None
    step_seconds: Interval | None
    epoch_seconds: EpochInterval | None
    images_per_second: Interval | None
    spread: float | None
    until: UntilOutcome | None
    memory: Memory | None
    energy: Energy | None
    roofline: Roofline | None
    measured_precision: MeasuredPrecision | None
    repeats: list[Repeat]
    repeats_before_failure: list[Repeat]
    earlier_failures: list[str]
    check: Check | None
    lowering: Lowering


class Report(Struct, frozen=True, kw_only=True):
    """One `figbench run`. It is not `complete` while it goes on, or if it was interrupted.

    `method` is the revision of what the harness times. A `rerun` is a nightly run's second opinion
    on the run before it. `slurm_job` is the job in which a nightly run was made.
    """

    schema: Literal[1]
    figbench: str
    method: int
    started: str
    resumed: list[str]
    command: str
    complete: bool
    rerun: bool = False
    slurm_job: str | None = None
    until: Until | None
    host: Host
    device: Device
    ceilings: list[Ceilings]
    results: list[Result]
    workloads: list[Workload]


def size_of(workload: Workload, batch: int) -> Size | None:
    """The workload is at its own batch."""
    if batch == workload.batch:
        return "standard"
    return "large" if batch == workload.large_batch else None


def json_schema() -> dict[str, Any]:
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **msgspec.json.schema(Report),
    }
