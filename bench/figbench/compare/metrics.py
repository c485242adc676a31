"""What can be shown of a cell, each worked out from its raw repeats."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from figbench.compare.cells import Cell
from figbench.report import summary
from figbench.report.summary import Sample

MEMORY_KINDS = {
    "allocator_peak_bytes": "the allocator's peak",
    "process_peak_bytes": "the process's peak",
    "device_delta_bytes": "the rise in the card's use",
}


@dataclass(frozen=True)
class Metric:
    name: str
    unit: str
    costs: Callable[[Cell], Sequence[float | None]]
    """One for each process. Lower is better."""
    is_rate: bool = False
    """Shown as the inverse of the cost."""
    per_epoch: bool = True
    """So a projection, if the epochs were cut."""
    kind: Callable[[Cell], str] = lambda cell: ""
    """Figures of different kinds are never ranked or divided."""

    def values(self, cell: Cell) -> list[float]:
        """Empty unless every process has one."""
        costs = self.costs(cell)
        known = [cost for cost in costs if cost and cost > 0]
        return known if len(known) == len(costs) else []

    def shown(self, costs: Sample) -> Sample:
        return costs.inverse() if self.is_rate else costs

    def sample(self, cell: Cell) -> Sample | None:
        return self.shown(Sample.of(values)) if (values := self.values(cell)) else None


def memory_field(cell: Cell) -> str:
    """On a card the other two include the context and what the allocator keeps in reserve."""
    return "allocator_peak_bytes" if cell.on_card else "process_peak_bytes"


def _epoch_seconds(cell: Cell) -> list[float]:
    return [step * cell.result.steps_per_epoch for step in cell.step_seconds]


def _image_seconds(cell: Cell) -> list[float]:
    images = summary.images_an_epoch(cell.result.task, cell.result.data.count, cell.work.batch)
    return [epoch / images for epoch in _epoch_seconds(cell)]


def _mebibytes(cell: Cell) -> list[float | None]:
    field = memory_field(cell)
    return [(size := getattr(repeat.memory, field)) and size / 2**20 for repeat in cell.repeats]


def _epoch_joules(cell: Cell) -> list[float | None]:
    steps = cell.result.timed_steps, cell.result.steps_per_epoch
    return [
        card.energy_joules / summary.epochs_in(repeat, *steps)
        if (card := repeat.conditions.card) and card.energy_joules
        else None
        for repeat in cell.repeats
    ]


TIME = Metric("time", "seconds an epoch", _epoch_seconds)
STEP = Metric(
    "step",
    "milliseconds a step",
    lambda cell: [1e3 * step for step in cell.step_seconds],
    per_epoch=False,
)
THROUGHPUT = Metric(
    "throughput",
    "images a second",
    _image_seconds,
    is_rate=True,
)
MEMORY = Metric(
    "memory",
    "MiB of memory",
    _mebibytes,
    per_epoch=False,
    kind=lambda cell: MEMORY_KINDS[memory_field(cell)],
)
ENERGY = Metric("energy", "joules an epoch", _epoch_joules)

TO_ACCURACY = Metric(
    "time-to-accuracy",
    "seconds of training",
    lambda cell: [*map(summary.seconds_to_goal, cell.repeats)],
)
ENERGY_TO_ACCURACY = Metric(
    "energy-to-accuracy",
    "joules of training and scoring",
    lambda cell: [*map(summary.joules_to_goal, cell.repeats)],
)

METRICS = {
    metric.name: metric
    for metric in (TIME, STEP, THROUGHPUT, MEMORY, ENERGY, TO_ACCURACY, ENERGY_TO_ACCURACY)
}
