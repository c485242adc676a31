"""What the parent and a worker say to each other."""

from msgspec import Struct

from figbench.backend.interface import Mode, Platform, Precision
from figbench.check.evidence import Evidence
from figbench.report.conditions import MeasuredPrecision
from figbench.report.format import Failure
from figbench.spec.workload import Workload


class Message(Struct, frozen=True, tag=True):
    pass


class Window(Struct, frozen=True):
    """Time epochs of `steps` steps until there are `epochs` of them and `seconds` have passed.

    A soak then checks again after each of `further_loads`, in seconds of more training.
    """

    steps: int
    epochs: int
    seconds: float = 0.0
    further_loads: tuple[float, ...] = ()


class Measure(Message, frozen=True):
    workload: Workload
    mode: Mode
    seed: int
    window: Window
    check_sequence: bool


class Trace(Message, frozen=True):
    workload: Workload
    seed: int
    steps: int
    path: str


class Probe(Message, frozen=True):
    """Measure the device's ceilings."""


Task = Measure | Trace | Probe


class Job(Struct, frozen=True):
    backend: str
    """Its entry point's target, as "module:name"."""
    platform: Platform
    precision: Precision
    settings: dict[str, str | None]
    """Environment variables that must still be so, or unset, after the framework's import."""
    task: Task
    data: int | None
    """The inherited descriptor of a user's pictures."""


class Stage(Message, frozen=True):
    """The worker is alive, and has moved on to this."""

    name: str


class Edge(Message, frozen=True):
    """The timed window opens or closes. The worker waits for an answer."""

    opening: bool


class Measured(Message, frozen=True):
    compile_seconds: float
    warmup_seconds: float
    step_seconds: list[float]
    losses: list[float]
    allocator_peak_bytes: int | None
    choices: tuple[str, ...]
    evidence: list[Evidence]
    check_seconds: float
    precision: MeasuredPrecision


class Traced(Message, frozen=True):
    pass


class Probed(Message, frozen=True):
    copy_bytes_per_second: float
    matrix_flops_per_second: float
    host_to_device_bytes_per_second: float | None


class Failed(Message, frozen=True):
    status: Failure
    reason: str


Outcome = Measured | Traced | Probed | Failed
