"""What the parent and a worker say to each other."""

from msgspec import Struct

from figbench.backend.interface import Platform, Precision
from figbench.check.evidence import Evidence
from figbench.report.format import Failure
from figbench.spec.workload import Workload


class Message(Struct, frozen=True, tag=True):
    pass


class Window(Struct, frozen=True):
    """Time epochs of `steps` steps until there are `epochs` of them and `seconds` have passed."""

    steps: int
    epochs: int
    seconds: float = 0.0


class Measure(Message, frozen=True):
    window: Window
    check_sequence: bool


class Trace(Message, frozen=True):
    steps: int
    path: str


class Job(Struct, frozen=True):
    backend: str
    workload: Workload
    platform: Platform
    precision: Precision
    seed: int
    task: Measure | Trace


class Stage(Message, frozen=True):
    """The worker is alive, and has moved on to this."""

    name: str
    timed: bool = False


class Measured(Message, frozen=True):
    compile_seconds: float
    warmup_seconds: float
    step_seconds: list[float]
    losses: list[float]
    allocator_peak_bytes: int | None
    choices: tuple[str, ...]
    evidence: Evidence
    check_seconds: float


class Traced(Message, frozen=True):
    pass


class Failed(Message, frozen=True):
    status: Failure
    reason: str


Outcome = Measured | Traced | Failed
