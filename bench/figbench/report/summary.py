"""Summaries over repeats. The sample is a process: its epochs share too much to count apart."""

import math
from collections.abc import Sequence
from statistics import fmean, median, variance

import numpy as np
from scipy.special import stdtrit

from figbench.report.format import Energy, EpochInterval, Interval, Memory, Repeat
from figbench.spec.workload import Workload

FEWEST_TO_JUDGE = 3
TIMES_RUNNING = 5


def values(repeats: Sequence[Repeat]) -> list[float]:
    """Each repeat's seconds a step."""
    return [median(repeat.step_seconds) for repeat in repeats]


def spread(samples: Sequence[float]) -> float | None:
    """The standard deviation of the logarithms, which is about that of the values as a share."""
    return _deviation(samples) if len(samples) > 1 else None


def reach(samples: Sequence[float]) -> float:
    """How far the 95% interval of two or more samples reaches from its centre, as a share."""
    deviation, count = _deviation(samples), len(samples)
    return math.expm1(stdtrit(count - 1, 0.975) * deviation / math.sqrt(count))


def interval(samples: Sequence[float]) -> Interval:
    if len(samples) == 1:
        return Interval(samples[0], None, None)
    return _around(median(samples), fmean(map(math.log, samples)), reach(samples))


def ratio(above: Sequence[float], below: Sequence[float]) -> Interval:
    """Of the medians, with Welch's 95% interval on the logarithms."""
    middle = median(above) / median(below)
    if min(len(above), len(below)) == 1:
        return Interval(middle, None, None)
    logs = [[math.log(sample) for sample in side] for side in (above, below)]
    parts = [(variance(side) / len(side), len(side) - 1) for side in logs]
    total = sum(part for part, _ in parts)
    freedom = total**2 / sum(part**2 / count for part, count in parts) if total else 1
    distance = math.expm1(stdtrit(freedom, 0.975) * math.sqrt(total))
    return _around(middle, fmean(logs[0]) - fmean(logs[1]), distance)


def settled(samples: Sequence[float], target: float) -> bool:
    """Whether the interval was within the target at each of the last few counts of samples.

    Stopping at the first tight interval favours lucky runs: those cover the truth 91% of the time.
    """
    first = len(samples) - TIMES_RUNNING + 1
    counts = range(first, len(samples) + 1)
    return first >= FEWEST_TO_JUDGE and all(reach(samples[:n]) <= target for n in counts)


def speeds(
    repeats: Sequence[Repeat], workload: Workload, timed_steps: int
) -> tuple[Interval, EpochInterval, Interval]:
    """Seconds a step, seconds an epoch, and images a second."""
    steps = values(repeats)
    epoch = interval([step * workload.steps_per_epoch for step in steps])
    return (
        interval(steps),
        EpochInterval(epoch.median, epoch.low, epoch.high, timed_steps < workload.steps_per_epoch),
        _per(workload.data.train, epoch),
    )


def energy(repeats: Sequence[Repeat], workload: Workload, timed_steps: int) -> Energy:
    joules = []
    for repeat in repeats:
        if (card := repeat.conditions.card) is None:
            return Energy(None, None, "only a card's energy is measured")
        if card.energy_joules is None:
            return Energy(None, None, card.missing["energy_joules"])
        steps = len(repeat.step_seconds) * timed_steps
        joules.append(card.energy_joules / steps * workload.steps_per_epoch)
    epoch = interval(joules)
    return Energy(epoch, _per(workload.data.train, epoch), None)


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


def _deviation(samples: Sequence[float]) -> float:
    return float(np.log(samples).std(ddof=1))


def _around(middle: float, log_centre: float, share: float) -> Interval:
    centre = math.exp(log_centre)
    return Interval(middle, centre / (1 + share), centre * (1 + share))


def _per(count: int, cost: Interval) -> Interval:
    high, low = cost.high, cost.low
    return Interval(count / cost.median, high and count / high, low and count / low)
