"""What a card's sensors say against it, and beside a slowdown."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import median
from typing import NamedTuple

from figbench.fleet.runs import CEILINGS, COUNTS, Sensors
from figbench.report.flags import THROTTLES

# A healthy card under full load sits at its power cap some of the time, and never overheats.
NEW_THROTTLING = tuple(0.25 if cause == "power_cap" else 0.01 for cause in THROTTLES)
CEILING_FELL = 0.05

_ALWAYS_NEWS = ("remapping_pending", "remapping_failed")


class Known(NamedTuple):
    """What is usual for a card, so that only what is new counts."""

    counts: tuple[int | None, ...]
    throttled: tuple[float, ...]
    pcie_width: float | None


def accepted(nights: Sequence[Sensors]) -> Known:
    counts = tuple(_first(reversed(each)) for each in zip(*(n.counts for n in nights), strict=True))
    throttled = tuple(map(max, zip(*(night.throttled for night in nights), strict=True)))
    return Known(counts, throttled, _first(night.pcie_width for night in reversed(nights)))


def assumed(every: Iterable[Sensors], clean: Sequence[Sensors]) -> Known:
    """Until an accept: the errors that it came with, and its clean nights' power cap."""
    first = next((night for night in every if night.counts != Sensors().counts), Sensors())
    counts = tuple(
        0 if name in _ALWAYS_NEWS else n for name, n in zip(COUNTS, first.counts, strict=True)
    )
    throttled = tuple(
        max((night.throttled[place] for night in clean), default=1.0)
        if cause == "power_cap"
        else 0.0
        for place, cause in enumerate(THROTTLES)
    )
    return Known(counts, throttled, max((night.pcie_width or 0 for night in clean), default=None))


def is_overheating(sensors: Sensors) -> bool:
    shares = zip(THROTTLES, sensors.throttled, NEW_THROTTLING, strict=True)
    return any(share >= new for cause, share, new in shares if cause != "power_cap")


def faults(known: Known, before: Sensors, sensors: Sensors) -> dict[str, str]:
    """Facts, which need no rerun. `before` is the night before, in case a count was reset."""
    found = {}
    for name, usual, last, count in zip(
        COUNTS, known.counts, before.counts, sensors.counts, strict=True
    ):
        earlier = min((each for each in (usual, last) if each is not None), default=None)
        if count is not None and earlier is not None and count > earlier:
            found[name] = f"{COUNTS[name]} rose from {earlier:,} to {count:,}"
    if sensors.pcie_width and sensors.pcie_width < (known.pcie_width or 0):
        found["pcie"] = (
            f"the PCIe link narrowed from x{known.pcie_width:g} to x{sensors.pcie_width:g}"
        )
    return found


def new_throttling(known: Known, sensors: Sensors) -> dict[str, str]:
    shares = zip(THROTTLES, known.throttled, sensors.throttled, NEW_THROTTLING, strict=True)
    return {
        cause: f"new {cause.replace('_', ' ')} throttling for {share:.0%} of a window"
        for cause, usual, share, new in shares
        if share - usual >= new
    }


def evidence(sensors: Sensors, usual: Sequence[Sensors], whose: str) -> Iterator[str]:
    """The readings beside their usual values, and the ceilings that fell."""
    for field, unit in {"lowest_mhz": "MHz", "celsius": "C", "watts": "W"}.items():
        if (value := getattr(sensors, field)) is not None:
            typical = _median(getattr(each, field) for each in usual)
            yield f"{value:,.0f} {unit}" + (f" ({whose} {typical:,.0f})" if typical else "")
    compared = [
        (name, rate / typical)
        for place, (name, rate) in enumerate(zip(CEILINGS.values(), sensors.ceilings, strict=True))
        if rate and (typical := _median(each.ceilings[place] for each in usual))
    ]
    fallen = [
        f"{name} {1 - share:.0%} down" for name, share in compared if share < 1 - CEILING_FELL
    ]
    yield from fallen or ["no ceiling fell"] * bool(compared)


def _first(values: Iterable[float | None]) -> int | None:
    return next((int(value) for value in values if value is not None), None)


def _median(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value]
    return median(known) if known else None
