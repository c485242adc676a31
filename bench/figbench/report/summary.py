"""Summaries over repeats. The sample is a process: its epochs share too much to count apart."""

import math
from collections.abc import Sequence
from statistics import median
from typing import Self

from msgspec import Struct
from scipy.special import stdtrit

from figbench.report import outline
from figbench.report.format import Energy, EpochInterval, Interval, Memory, Repeat, Task
from figbench.spec.workload import Workload

FEWEST_TO_JUDGE = 3
TIMES_RUNNING = 5
NO_CARD_NO_ENERGY = "only a card's energy is measured"


class Sample(Struct, frozen=True, gc=False):
    """Positive values, one from each process, reduced to what their intervals need."""

    median: float
    log_mean: float
    log_variance: float
    n: int

    @classmethod
    def of(cls, samples: Sequence[float]) -> Self:
        logs, n = [*map(math.log, samples)], len(samples)
        mean = math.fsum(logs) / n
        return cls(median(samples), mean, sum([(x - mean) ** 2 for x in logs]) / (n - 1 or 1), n)

    def inverse(self) -> "Sample":
        return Sample(1 / self.median, -self.log_mean, self.log_variance, self.n)

    def reach(self) -> float:
        """How far the 95% interval of two or more values reaches from its centre, as a share."""
        return _reach(self.log_variance / self.n, self.n - 1)

    def interval(self) -> Interval:
        if self.n == 1:
            return Interval(self.median, None, None)
        return _around(self.median, self.log_mean, self.reach())

    def over(self, other: "Sample") -> Interval:
        """The ratio of the medians, with Welch's 95% interval on the logarithms."""
        middle = self.median / other.median
        if min(self.n, other.n) == 1:
            return Interval(middle, None, None)
        own, others = self.log_variance / self.n, other.log_variance / other.n
        total = own + others
        share = own / total if total else 1
        freedom = 1 / (share**2 / (self.n - 1) + (1 - share) ** 2 / (other.n - 1))
        return _around(middle, self.log_mean - other.log_mean, _reach(total, freedom))


def values(repeats: Sequence[Repeat | outline.Repeat]) -> list[float]:
    """Each repeat's seconds a step."""
    return [median(repeat.step_seconds) for repeat in repeats]


def spread(samples: Sequence[float]) -> float | None:
    """The standard deviation of the logarithms, which is about that of the values as a share."""
    return math.sqrt(Sample.of(samples).log_variance) if len(samples) > 1 else None


def reach(samples: Sequence[float]) -> float:
    return Sample.of(samples).reach()


def interval(samples: Sequence[float]) -> Interval:
    return Sample.of(samples).interval()


def ratio(above: Sequence[float], below: Sequence[float]) -> Interval:
    return Sample.of(above).over(Sample.of(below))


def settled(samples: Sequence[float], target: float) -> bool:
    """Whether the interval was within the target at each of the last few counts of samples.

    Stopping at the first tight interval favours lucky runs: those cover the truth 91% of the time.
    """
    first = len(samples) - TIMES_RUNNING + 1
    counts = range(first, len(samples) + 1)
    return first >= FEWEST_TO_JUDGE and all(reach(samples[:n]) <= target for n in counts)


def images_an_epoch(task: Task, count: int, batch: int) -> int:
    """Inference's last batch is a whole one."""
    return count if task == "training" else count + -count % batch


def speeds(
    repeats: Sequence[Repeat], workload: Workload, timed_steps: int, task: Task = "training"
) -> tuple[Interval, EpochInterval, Interval]:
    """Seconds a step, seconds an epoch, and images a second."""
    steps = values(repeats)
    epoch = interval([step * workload.steps_per_epoch for step in steps])
    return (
        interval(steps),
        EpochInterval(epoch.median, epoch.low, epoch.high, timed_steps < workload.steps_per_epoch),
        _per(images_an_epoch(task, workload.data.train, workload.batch), epoch),
    )


def energy(
    repeats: Sequence[Repeat], workload: Workload, timed_steps: int, task: Task = "training"
) -> Energy:
    joules = []
    for repeat in repeats:
        if (card := repeat.conditions.card) is None:
            return Energy(None, None, NO_CARD_NO_ENERGY)
        if card.energy_joules is None:
            return Energy(None, None, card.missing["energy_joules"])
        joules.append(card.energy_joules / epochs_in(repeat, timed_steps, workload.steps_per_epoch))
    epoch = interval(joules)
    return Energy(
        epoch, _per(images_an_epoch(task, workload.data.train, workload.batch), epoch), None
    )


def seconds_to_goal(repeat: Repeat | outline.Repeat) -> float | None:
    attempt = repeat.attempt
    return math.fsum(attempt.epoch_seconds) if attempt and attempt.reached else None


def joules_to_goal(repeat: Repeat | outline.Repeat) -> float | None:
    return repeat.attempt.joules if repeat.attempt and repeat.attempt.reached else None


def of_all(samples: Sequence[float | None]) -> Interval | None:
    """None if any is missing, since the rest alone would flatter."""
    known = [sample for sample in samples if sample]
    return interval(known) if known and len(known) == len(samples) else None


def epochs_in(repeat: Repeat | outline.Repeat, timed_steps: int, steps_per_epoch: int) -> float:
    """How many whole epochs its timed window comes to."""
    return len(repeat.step_seconds) * timed_steps / steps_per_epoch


def typical_memory(repeats: Sequence[Repeat]) -> Memory:
    """Medians, because only the first process pays for compiling and tuning from cold."""
    readings = [repeat.memory for repeat in repeats]

    def typical(sizes: list[int | None]) -> int | None:
        known = [size for size in sizes if size is not None]
        return round(median(known)) if len(known) == len(sizes) else None

    return Memory(
        typical([reading.allocator_peak_bytes for reading in readings]),
        typical([reading.process_peak_bytes for reading in readings]),
        typical([reading.device_delta_bytes for reading in readings]),
        {name: reason for reading in readings for name, reason in reading.missing.items()},
    )


def _reach(variance_of_mean: float, freedom: float) -> float:
    return math.expm1(stdtrit(freedom, 0.975) * math.sqrt(variance_of_mean))


def _around(middle: float, log_centre: float, share: float) -> Interval:
    centre = math.exp(log_centre)
    return Interval(middle, centre / (1 + share), centre * (1 + share))


def _per(count: int, cost: Interval) -> Interval:
    high, low = cost.high, cost.low
    return Interval(count / cost.median, high and count / high, low and count / low)
