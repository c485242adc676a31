"""What a backend package provides: a `Backend`, which names its other parts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

from figbench.data.dataset import Dataset
from figbench.plan.schedule import Schedule
from figbench.plan.state import State
from figbench.portable import Array
from figbench.spec.workload import Workload

Platform = Literal["cpu", "cuda"]
Precision = Literal["fp32", "tf32", "bf16"]
Mode = Literal["stock", "tuned"]

WIDENED_BF16 = "bf16-on-float32-units"
"""The choice to list if the framework leaves the device's bfloat16 instructions unused."""


@dataclass(frozen=True)
class Setup:
    workload: Workload
    dataset: Dataset
    platform: Platform
    """On "cuda" the process sees exactly one card."""
    precision: Precision
    steps_per_call: int
    """How many tuned steps to compile into one call, for a framework that loops on the device.
    Schedules of any length up to an epoch must still work."""

    @property
    def whole_step(self) -> bool:
        """Whether to compile the step whole, as a card needs. Tests ask for that on a CPU too."""
        return self.platform == "cuda" or self.steps_per_call > 1


class Trainer(Protocol):
    """A workload lowered to one framework. It is made from a `Setup`, in a worker, and raises
    `Unavailable` for a platform or precision that it lacks, rather than falling back."""

    choices: tuple[str, ...]
    """The rewrites and ways of running that were chosen, for the report."""

    def load(self, state: State) -> None:
        """Take on a copy of the state."""

    def read(self) -> State:
        """A copy of the current state."""

    def run(self, schedule: Schedule, ready: Callable[[], None]) -> float:
        """Take the steps, wait for the device, and return the mean of the steps' losses.

        Call `ready` just before the first step: the clock starts there. Only the first call with
        each size of batch may compile.
        """

    def allocator_peak_bytes(self) -> int | None:
        """The most that the allocator has held for training, without autotuning scratch. None if
        the framework does not tell."""


class TunedTrainer(Trainer, Protocol):
    """Has the data, and by `ready` the schedule, on the device, and uses the plan's masks."""

    def inputs(self, step: Schedule) -> tuple[Array, list[Array]]:
        """A step's float32 NHWC batch as the first layer sees it, and each dropout's boolean mask
        in the shape of its input. The step is a `Schedule` without its first axis."""


@dataclass(frozen=True)
class Serving:
    workload: Workload
    """Without dropout layers, and at the one batch size that will be asked for."""
    offset: Array
    platform: Platform
    precision: Precision
    mode: Mode


class Predictor(Protocol):
    """The forward pass alone. It is made from a `Serving`, in a worker."""

    choices: tuple[str, ...]

    def load(self, params: list[Array]) -> None:
        """Take on a copy of the parameters."""

    def predict(self, pictures: Array) -> Array:
        """From a batch of uint8 pictures on the host to float32 logits on the host. Only the
        first call may compile."""

    def allocator_peak_bytes(self) -> int | None: ...


class Operations(Protocol):
    """Single operations for the probes, made from a platform and a precision. It raises
    `Unavailable` where a trainer would. The tensors also have the operator `@`."""

    def prepare(self) -> None:
        """Make the settings that a trainer would. Not called after one, whose own are probed."""

    def stage(self, array: Array) -> Any:
        """A float32 array in the host memory from which the framework sends fastest."""

    def send(self, staged: Any) -> Any:
        """A float32 tensor on the device."""

    def operand(self, tensor: Any) -> Any:
        """The tensor in the type that a trainer's products take."""

    def negate(self, tensor: Any) -> Any:
        """In the tensor's own memory, using it up: new memory would time page faults instead."""

    def convolve(self, x: Any, kernel: Any) -> Any:
        """NHWC by (rows, columns, in, out), without padding."""

    def wait(self, tensor: Any) -> None:
        """Return once the device has computed the tensor."""

    def fetch(self, tensor: Any) -> Array:
        """The tensor as a float32 array."""


@dataclass(frozen=True)
class Wheels:
    """Which builds suit a machine."""

    cuda: int | None
    """CUDA's major version, or None for the CPU alone."""
    compute_capability: tuple[int, int] | None = None


@dataclass(frozen=True, kw_only=True)
class Backend:
    """The target of a `figbench.backends` entry point. Importing it imports no framework."""

    revision: int
    """Raised whenever the lowering's timings may move."""
    trainers: Mapping[Mode, str]
    """Each mode's `Trainer`, as "module:name"."""
    operations: str
    """Its `Operations`, as "module:name"."""
    modules: tuple[str, ...]
    """Top-level modules that must be installed."""
    libraries: tuple[str, ...]
    """Distributions whose versions go into the report."""
    requirements: Callable[[Wheels], tuple[str, ...]] | None = None
    """The arguments of `uv pip install` that install the modules. Without them, `figbench setup`
    builds no environment."""
    cuda_distributions: tuple[str, ...] = ()
    """Those whose cuDNN requirement tells which CUDA the framework was built for."""
    environment: Callable[[Platform, Path], Mapping[str, str | None]] = lambda *_: {}
    """Variables to set in a worker before it starts; None removes one. The path is a folder of
    the backend's own, for compiled code."""
    tuned_variables: Mapping[str, str] = field(default_factory=dict)
    """Set in tuned mode alone, and only where the user has not set them."""
    predictor: str | None = None
    """Its `Predictor`, as "module:name". Without one it can be timed, but cannot `train`."""
    native: str | None = None
    """A function from a workload and its parameters to the framework's own kind of model."""
    oldest_card: tuple[int, int] | None = None
    """If it needs a card, the least compute capability. On other devices it is `unsupported`, and
    no part of `--backend all`."""
