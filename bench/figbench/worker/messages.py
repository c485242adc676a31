"""What the parent and a worker say to each other."""

from typing import Self, cast

import numpy as np
from msgspec import Struct

from figbench.backend.interface import Mode, Platform, Precision
from figbench.check.evidence import Evidence
from figbench.check.logits import Logits
from figbench.plan.state import State
from figbench.portable import Array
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
    inference: bool = False


class Trace(Message, frozen=True):
    workload: Workload
    seed: int
    steps: int
    path: str


class Probe(Message, frozen=True):
    """Measure the device's ceilings."""


class Tensor(Struct, frozen=True):
    dtype: str
    shape: tuple[int, ...]
    content: bytearray

    @classmethod
    def of(cls, array: Array) -> Self:
        # A view is sent as bytes are, with no copy.
        return cls(array.dtype.str, array.shape, cast(bytearray, np.ascontiguousarray(array).data))

    @property
    def array(self) -> Array:
        return np.frombuffer(self.content, self.dtype).reshape(self.shape)


class Snapshot(Message, frozen=True):
    """A `State`. As an order, to be taken on; and the answer to a `Read`."""

    params: list[Tensor]
    slots: list[list[Tensor]]
    steps_taken: int

    @classmethod
    def of(cls, state: State) -> Self:
        params, *slots = ([*map(Tensor.of, arrays)] for arrays in (state.params, *state.slots))
        return cls(params, slots, state.steps_taken)

    @property
    def state(self) -> State:
        params, *slots = ([each.array for each in kind] for kind in (self.params, *self.slots))
        return State(params, slots, self.steps_taken)


class Train(Message, frozen=True):
    """Compile and check, answer `Checked`, and then take orders: `Snapshot`, `Epoch` and `Read`."""

    workload: Workload
    mode: Mode
    seed: int
    check_seed: int
    scored: list[Tensor]
    """Sets of pictures whose logits follow each epoch."""


class Epoch(Message, frozen=True):
    number: int


class Read(Message, frozen=True):
    with_slots: bool


class Serve(Message, frozen=True):
    """Answer `Done`, and then take `Predict` orders."""

    workload: Workload
    params: list[Tensor]
    offset: Tensor
    most_pictures: int


class Predict(Message, frozen=True):
    pictures: Tensor


Task = Measure | Trace | Probe | Train | Serve
Order = Snapshot | Epoch | Read | Predict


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


class Checked(Message, frozen=True):
    choices: tuple[str, ...]
    evidence: list[Evidence]
    logits: Logits | None
    check_seconds: float
    precision: MeasuredPrecision
    compile_seconds: float


class Measured(Checked, frozen=True):
    warmup_seconds: float
    step_seconds: list[float]
    losses: list[float]
    allocator_peak_bytes: int | None
    slow_step_seconds: float | None = None


class Trained(Message, frozen=True):
    seconds: float
    loss: float
    logits: list[Tensor]
    allocator_peak_bytes: int | None


class Predicted(Message, frozen=True):
    logits: Tensor


class Done(Message, frozen=True):
    pass


class Probed(Message, frozen=True):
    copy_bytes_per_second: float
    matrix_flops_per_second: float
    host_to_device_bytes_per_second: float | None


class Failed(Message, frozen=True):
    status: Failure
    reason: str


Outcome = Checked | Measured | Trained | Snapshot | Predicted | Probed | Done | Failed
