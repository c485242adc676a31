"""The report's structure. Its docstrings become the JSON Schema's descriptions."""

from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from figbench.backend.interface import Platform, Precision
from figbench.check.verdict import Finding
from figbench.spec.workload import Workload
from figbench.storage import atomically

Failure = Literal["wrong_result", "oom", "unsupported", "timeout", "crashed"]
Status = Literal["ok", Failure]


class Host(Struct, frozen=True):
    """The machine. `usable_cores` are those that this process may run on."""

    name: str
    system: str
    cpu: str
    usable_cores: int
    memory_bytes: int
    python: str


class Device(Struct, frozen=True):
    """What was measured. A card's identity is its UUID; a CPU has none."""

    platform: Platform
    name: str
    memory_bytes: int
    uuid: str | None = None
    compute_capability: tuple[int, int] | None = None
    driver: str | None = None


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

    allocator_peak_bytes: int | None
    process_peak_bytes: int | None
    device_delta_bytes: int | None
    missing: dict[str, str]


class Repeat(Struct, frozen=True):
    """One fresh process. `step_seconds` and `losses` hold one mean for each timed epoch."""

    compile_seconds: float
    warmup_seconds: float
    step_seconds: list[float]
    losses: list[float]
    memory: Memory


class Check(Struct, frozen=True):
    """Each repeat's comparisons with the float64 reference, and the time that they all took."""

    passed: bool
    seconds: float
    findings: list[list[Finding]]


class Digests(Struct, frozen=True):
    """SHA-256 of the maths, the training set, and the initial weights with the first epoch."""

    spec: str
    data: str
    plan: str


class DataSource(Struct, frozen=True):
    """Generated pictures have the workload's shape and count, but are not its tutorial's data."""

    name: str
    generated: bool
    count: int


class Lowering(Struct, frozen=True):
    """How the backend ran. `environment` has the variables that affect speed or precision."""

    revision: int
    choices: tuple[str, ...]
    libraries: dict[str, str]
    environment: dict[str, str]


class Result(Struct, frozen=True, kw_only=True):
    """One workload on one backend. Unless the status is ok, there is a reason and no figure."""

    workload: str
    backend: str
    mode: Literal["tuned"]
    precision: Precision
    batch: int
    parameters: int
    seed: int
    status: Status
    reason: str | None
    digests: Digests
    data: DataSource
    steps_per_epoch: int
    timed_steps: int
    step_seconds: Interval | None
    epoch_seconds: EpochInterval | None
    images_per_second: Interval | None
    memory: Memory | None
    repeats: list[Repeat]
    check: Check | None
    lowering: Lowering


class Report(Struct, frozen=True, kw_only=True):
    """One `figbench run`. It is not `complete` if it was interrupted."""

    schema: Literal[1]
    figbench: str
    started: str
    command: str
    complete: bool
    host: Host
    device: Device
    results: list[Result]
    workloads: list[Workload]


def write(report: Report, path: Path) -> None:
    with atomically(path) as draft:
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(report)) + b"\n")


def json_schema() -> dict[str, Any]:
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **msgspec.json.schema(Report),
    }
