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
    pcie_width: float


def known(
    nights: Sequence[Sequence[Sensors]], counts: Iterable[tuple[int | None, ...]], accepted: bool
) -> Known:
    """From the runs of its usual nights, and the counts since. The lowest hold, as they reset."""
    lowest = tuple(
        0
        if name in _ALWAYS_NEWS and not accepted
        else min((n for n in each if n is not None), default=None)
        for name, each in zip(COUNTS, zip(*counts, strict=True), strict=True)
    )
    throttled = []
    for place, cause in enumerate(THROTTLES):
        confirmed = [min(run.throttled[place] for run in night) for night in nights]
        if cause == "power_cap":
            throttled.append(max(confirmed, default=1.0))
        else:  # only what the operator saw when accepting it
            throttled.append(max(confirmed) if accepted and confirmed[-1] else 0.0)
    widths = [night[-1].pcie_width or 0 for night in nights] or [0]
    return Known(lowest, tuple(throttled), widths[-1] if accepted else max(widths))


def is_overheating(sensors: Sensors) -> bool:
    shares = zip(THROTTLES, sensors.throttled, NEW_THROTTLING, strict=True)
    return any(share >= new for cause, share, new in shares if cause != "power_cap")


def faults(known: Known, peers_width: float, sensors: Sensors) -> list[str]:
    """Facts, which need no rerun."""
    found = [
        f"{text} rose from {usual:,} to {count:,}"
        for text, usual, count in zip(COUNTS.values(), known.counts, sensors.counts, strict=True)
        if count is not None and usual is not None and count > usual
    ]
    width = sensors.pcie_width
    if width and width < known.pcie_width:
        found.append(f"the PCIe link narrowed from x{known.pcie_width:g} to x{width:g}")
    elif width and width < peers_width:
        found.append(f"the PCIe link is x{width:g}, where its peers have x{peers_width:g}")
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


def _median(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value]
    return median(known) if known else None
