"""Summaries over repeats. The sample is a process: its epochs share too much to count apart."""

import math
from collections.abc import Sequence
from statistics import fmean, median, stdev

from scipy.special import stdtrit

from figbench.report.format import EpochInterval, Interval, Memory, Repeat
from figbench.spec.workload import Workload


def interval(values: Sequence[float]) -> Interval:
    if len(values) == 1:
        return Interval(values[0], None, None)
    logs = [math.log(value) for value in values]
    reach = stdtrit(len(logs) - 1, 0.975) * stdev(logs) / math.sqrt(len(logs))
    return Interval(median(values), math.exp(fmean(logs) - reach), math.exp(fmean(logs) + reach))


def speeds(
    repeats: Sequence[Repeat], workload: Workload, timed_steps: int
) -> tuple[Interval, EpochInterval, Interval]:
    """Seconds a step, seconds an epoch, and images a second."""
    steps = [median(repeat.step_seconds) for repeat in repeats]
    epoch = interval([step * workload.steps_per_epoch for step in steps])
    count = workload.data.train
    return (
        interval(steps),
        EpochInterval(epoch.median, epoch.low, epoch.high, timed_steps < workload.steps_per_epoch),
        Interval(
            count / epoch.median, epoch.high and count / epoch.high, epoch.low and count / epoch.low
        ),
    )


def typical_memory(repeats: Sequence[Repeat]) -> Memory:
    """Medians, because only the first process pays for compiling and tuning from cold."""
    readings = [repeat.memory for repeat in repeats]

    def typical(values: list[int | None]) -> int | None:
        known = [value for value in values if value is not None]
        return round(median(known)) if len(known) == len(values) else None

    return Memory(
        typical([reading.allocator_peak_bytes for reading in readings]),
        typical([reading.process_peak_bytes for reading in readings]),
        typical([reading.device_delta_bytes for reading in readings]),
        {name: reason for reading in readings for name, reason in reading.missing.items()},
    )
