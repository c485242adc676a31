"""The two things that a backend package provides: a `Backend`, which opens a `Trainer`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, Protocol

from figbench.data.dataset import Dataset
from figbench.plan.schedule import Schedule
from figbench.plan.state import State
from figbench.portable import Array
from figbench.spec.workload import Workload

Platform = Literal["cpu", "cuda"]
Precision = Literal["fp32", "tf32"]


@dataclass(frozen=True)
class Setup:
    workload: Workload
    dataset: Dataset
    platform: Platform
    """On "cuda" the process sees exactly one card."""
    precision: Precision
    steps_per_call: int
    """How many steps to compile into one call, for a framework that loops on the device.
    Schedules of any length up to an epoch must still work."""

    @property
    def whole_step(self) -> bool:
        """Whether to compile the step whole, as a card needs. Tests ask for that on a CPU too."""
        return self.platform == "cuda" or self.steps_per_call > 1


class Trainer(Protocol):
    """A workload lowered to one framework, with its data on the device."""

    choices: tuple[str, ...]
    """The rewrites and ways of running that were chosen, for the report."""

    def load(self, state: State) -> None:
        """Take on a copy of the state."""

    def read(self) -> State:
        """A copy of the current state."""

    def run(self, schedule: Schedule, ready: Callable[[], None]) -> float:
        """Take the steps, wait for the device, and return the mean of the steps' losses.

        Call `ready` once the schedule is on the device, before the first step: the clock starts
        there. Only the first call may compile, and all calls go through the same compiled step.
        """

    def inputs(self, step: Schedule) -> tuple[Array, list[Array]]:
        """A step's NHWC batch as the first layer sees it, and each dropout's mask."""

    def allocator_peak_bytes(self) -> int | None:
        """The most that the allocator has held for training, without autotuning scratch."""


@dataclass(frozen=True)
class Backend:
    """The target of a `figbench.backends` entry point. Importing it imports no framework."""

    revision: int
    """Raised whenever the lowering's timings may move."""
    modules: tuple[str, ...]
    """Top-level modules that must be installed."""
    install: str
    """The command that installs them."""
    libraries: tuple[str, ...]
    """Distributions whose versions go into the report."""
    environment: Callable[[Platform], Mapping[str, str | None]]
    """Variables to set in a worker before it starts; None removes one."""
    open: Callable[[Setup], Trainer]
    """Called in the worker. Raises `Unavailable` rather than falling back to anything."""
