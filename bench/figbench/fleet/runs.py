"""The little of a report that verdicts need, so that a fleet's whole history fits in memory."""

import math
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, NamedTuple

from msgspec import Struct

from figbench.compare.cells import MACHINE, Cell, Setup, gather, unit_of
from figbench.compare.metrics import MEMORY
from figbench.report.conditions import CardConditions
from figbench.report.flags import THROTTLES, throttled_share
from figbench.report.format import Device, Report, Status
from figbench.report.outline import outline_of
from figbench.report.summary import Sample
from figbench.report.words import timestamp

COUNTS = {
    "ecc_uncorrected": "uncorrected ECC errors",
    "ecc_corrected": "corrected ECC errors",
    "remapped_rows_uncorrectable": "rows remapped for uncorrectable errors",
    "remapped_rows_correctable": "rows remapped for correctable errors",
    "remapping_pending": "remappings pending",
    "remapping_failed": "remappings failed",
}
CEILINGS = {
    "copy_bytes_per_second": "copy bandwidth",
    "matrix_flops_per_second": "matrix rate",
    "host_to_device_bytes_per_second": "host-to-device rate",
}


class _Packed(Struct, frozen=True, array_like=True, gc=False):
    pass


class Series(_Packed, frozen=True):
    """What is followed from night to night: a cell, whatever software runs it."""

    name: str
    key: str
    software: Setup


class Context(Struct, frozen=True, array_like=True, dict=True):
    """What seldom changes between a card's runs."""

    card: str
    model: str
    host: str
    machine: Setup
    series: tuple[Series, ...]

    @cached_property
    def places(self) -> dict[str, int]:
        return {series.key: place for place, series in enumerate(self.series)}


class Reading(_Packed, frozen=True):
    """Logarithms: the mean and variance of the processes' step times, and their typical memory."""

    time: float
    variance: float
    processes: int
    memory: float | None


class Sensors(_Packed, frozen=True):
    """Under load. Where processes differ, the one that says most against the card."""

    lowest_mhz: float | None = None
    celsius: float | None = None
    watts: float | None = None
    pcie_width: float | None = None
    throttled: tuple[float, ...] = (0.0,) * len(THROTTLES)
    counts: tuple[int | None, ...] = (None,) * len(COUNTS)
    ceilings: tuple[float | None, ...] = (None,) * len(CEILINGS)


class Figures(_Packed, frozen=True):
    started: float
    readings: tuple[Reading, ...]
    """One for each of the context's series."""
    sensors: Sensors = Sensors()
    status: Status = "ok"
    trouble: str = ""
    """Why the run says nothing of the card's speed, if it does not."""
    shared: bool = False
    rerun: bool = False
    job: str | None = None


class Run(NamedTuple):
    context: Context
    figures: Figures
    file: str = ""

    @property
    def usable(self) -> bool:
        return not self.figures.trouble

    def reading(self, key: str) -> Reading | None:
        place = self.context.places.get(key)
        return None if place is None else self.figures.readings[place]

    def software(self, key: str) -> Setup:
        return self.context.series[self.context.places[key]].software


def card_of(device: Device, host: str) -> str:
    return device.uuid or f"CPU-{host}"


def run_of(report: Report) -> Run:
    outline = outline_of(report)
    cells = [cell for cell in gather([outline]) if cell.repeats]
    context = Context(
        card_of(report.device, report.host.name),
        unit_of(outline).model,
        report.host.name,
        tuple(each for cell in cells[:1] for each in cell.setup if each[0] in MACHINE),
        tuple(map(_series, cells)),
    )
    status, trouble, shared = _trouble(report)
    readings = tuple(map(_reading, cells))
    how = (status, trouble, shared, report.rerun, report.slurm_job)
    return Run(context, Figures(timestamp(report.started), readings, _sensors(report), *how))


def _series(cell: Cell) -> Series:
    work = cell.work
    return Series(
        cell.label,
        f"{cell.label} {work.spec[:16]} {work.data[:16]} {tuple(work.method)} {cell.unit.model}",
        tuple(each for each in cell.setup if each[0] not in MACHINE),
    )


def _reading(cell: Cell) -> Reading:
    time, memory = Sample.of(cell.step_seconds), MEMORY.sample(cell)
    return Reading(
        time.log_mean, time.log_variance, time.n, math.log(memory.median) if memory else None
    )


def _trouble(report: Report) -> tuple[Status, str, bool]:
    failures = [result for result in report.results if result.status != "ok"]
    for result in sorted(failures, key=lambda result: result.status != "wrong_result"):
        where = f"{result.workload}{' soak' * result.soak} on {result.backend}"
        return result.status, f"{result.status} in {where}: {result.reason}", False
    if not report.results:
        return "ok", "its report has no results", False
    if not report.complete:
        return "ok", "its run did not finish, or is still going on", False
    for flag in (flag for result in report.results for flag in result.flags):
        if flag.name == "shared":
            return "ok", flag.evidence, True
    return "ok", "", False


def _sensors(report: Report) -> Sensors:
    windows = [repeat.conditions for result in report.results for repeat in result.repeats]
    cards = [window.card for window in windows if window.card]

    def over_cards(choose: Callable[..., Any], read: Callable[[CardConditions], Any]) -> Any:
        return _extreme(choose, map(read, cards))

    return Sensors(
        over_cards(min, lambda card: card.sm_clock_mhz and card.sm_clock_mhz.median),
        over_cards(max, lambda card: card.temperature_celsius and card.temperature_celsius.max),
        over_cards(max, lambda card: card.power_watts and card.power_watts.max),
        # The widest, since a link may narrow to save power.
        over_cards(max, lambda card: card.pcie_width and card.pcie_width.max),
        tuple(
            max((throttled_share(w, cause) for w in windows), default=0.0) for cause in THROTTLES
        ),
        tuple(_extreme(max, [getattr(card, name) for card in cards]) for name in COUNTS),
        tuple(
            _extreme(max, [getattr(each, name) for each in report.ceilings]) for name in CEILINGS
        ),
    )


def _extreme(choose: Callable[..., Any], values: Iterable[float | None]) -> Any:
    return choose((value for value in values if value is not None), default=None)
