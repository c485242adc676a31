"""A card's sensors over one timed window."""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean, median
from time import monotonic
from typing import Any

from figbench.machine import nvml, sensors
from figbench.machine.nvml import Missing
from figbench.report.conditions import Range

AVERAGING_SECONDS = 1.0
"""The longest period over which NVML averages power and utilisation."""
ENERGY_SECONDS = 2.0
"""Twenty times the 100 ms at which the slowest energy counters move."""
ENERGY_TIMED_SHARE = 0.9

_TOO_SHORT = Missing(f"NVML averages this over up to {AVERAGING_SECONDS:g} s; time more epochs")
_SAMPLED = sensors.GAUGES | sensors.AVERAGES | sensors.REASONS | sensors.OCCUPANCY

Sample = dict[str, Any]


class CardWatch:
    """Create it before the worker starts."""

    def __init__(self, uuid: str) -> None:
        self._handle = nvml.handle(uuid)
        self._before = self._read(sensors.OCCUPANCY)
        self._samples: list[Sample] = []
        self._later_samples: list[Sample] = []

    def open(self, pid: int) -> None:
        self._pid = pid
        self._first = self._read(sensors.COUNTERS)
        self._opened = monotonic()

    def sample(self) -> None:
        self._samples.append(self._read(_SAMPLED))
        if monotonic() - self._opened >= AVERAGING_SECONDS:
            self._later_samples.append(self._samples[-1])

    def close(self) -> None:
        self._last = self._read(sensors.COUNTERS)
        self.sample()
        self._states = self._read(sensors.STATES)

    def findings(self, seconds: float, timed_share: float) -> dict[str, Any]:
        """The fields of `CardConditions`."""
        found = dict(self._states)
        for name in sensors.GAUGES:
            found[name] = _over(self._samples, name, _range)
        for name in sensors.AVERAGES:
            latest = self._samples[-1][name]
            absent = latest if isinstance(latest, Missing) else _TOO_SHORT
            found[name] = _over(self._later_samples, name, _range) or absent
        for name in sensors.COUNTERS:
            found[name] = _over([self._first, self._last], name, _growth)
        found["clock_reasons"] = _over(self._samples, "clock_reasons", _reason_shares)
        found["other_processes"] = self._other_processes()
        if not isinstance(joules := found["energy_joules"], Missing):
            doubt = _doubt_about_energy(joules, seconds, timed_share, found["other_processes"])
            found["energy_joules"] = Missing(doubt) if doubt else joules
        return found

    def process_peak_bytes(self) -> int | Missing:
        def peak(listings: list[dict[int, int | None]]) -> int | Missing:
            sizes = [listing.get(self._pid) for listing in listings]
            if None in sizes:
                return Missing("NVML has no figure under the worker's PID, as in most containers")
            return max(filter(None, sizes), default=0)

        size: int | Missing = _over(self._samples, "computing", peak)
        return size

    def device_delta_bytes(self) -> int | Missing:
        if isinstance(others := self._other_processes(), int) and others:
            return Missing("the card's used memory also covers the other processes on it")
        samples = [self._before, *self._samples]
        size: int | Missing = _over(samples, "used_bytes", lambda used: max(used) - used[0])
        return size

    def _other_processes(self) -> int | Missing:
        counts, earlier = [], _processes(self._before)
        for sample in self._samples:
            listed = _processes(sample)
            if isinstance(listed, Missing):
                return listed
            if not listed:
                return Missing("NVML lists no process, not even the worker")
            # One of them is the worker, though in a container it has another PID. If all were
            # there before it started, then it is the worker that NVML hides.
            hidden = isinstance(earlier, set) and listed <= earlier
            counts.append(len(listed) if hidden else len(listed) - 1)
        return max(counts)

    def _read(self, readers: Mapping[str, sensors.Reader]) -> Sample:
        return nvml.read_card(self._handle, readers)


def _over(samples: Sequence[Sample], name: str, summarise: Callable[[list[Any]], Any]) -> Any:
    """A summary of one sensor; `Missing` if it ever was; or None without samples."""
    values = [sample[name] for sample in samples]
    gaps = [value for value in values if isinstance(value, Missing)]
    return gaps[0] if gaps else summarise(values) if values else None


def _range(values: list[float]) -> Range:
    return Range(min(values), median(values), max(values))


def _growth(ends: list[float]) -> float | Missing:
    return ends[1] - ends[0] if ends[1] >= ends[0] else Missing("NVML's counter went backwards")


def _reason_shares(masks: list[int]) -> dict[str, float]:
    return {
        name: share
        for name, bit in sensors.CLOCK_REASONS.items()
        if (share := fmean(bool(mask & bit) for mask in masks))
    }


def _processes(sample: Sample) -> set[int] | Missing:
    computing, drawing = sample["computing"], sample["drawing"]
    if isinstance(computing, Missing):
        return computing
    # Cards that cannot draw may refuse the question.
    return {*computing, *(() if isinstance(drawing, Missing) else drawing)}


def _doubt_about_energy(
    joules: float, seconds: float, timed_share: float, others: int | Missing
) -> str | None:
    if seconds < ENERGY_SECONDS:
        return f"the energy counter needs a window of {ENERGY_SECONDS:g} s; time more epochs"
    if joules <= 0:
        return "the energy counter did not move"
    if others and not isinstance(others, Missing):
        return "the energy counter also covers the other processes on the card"
    if timed_share < ENERGY_TIMED_SHARE:
        return (
            f"over {1 - ENERGY_TIMED_SHARE:.0%} of the window lay between epochs, and the energy "
            "counter covers that too; longer epochs avoid this"
        )
    return None
