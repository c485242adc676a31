"""Cells: the results of any number of reports, pooled where they measured the very same thing."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from figbench.backend.interface import Mode, Precision
from figbench.report import summary
from figbench.report.anonymize import hashed, scrubbed
from figbench.report.flags import NOISY_ABOVE
from figbench.report.outline import Outline, Repeat, Result
from figbench.report.words import counted, telling_apart
from figbench.spec.load import BUILT_IN

Setup = tuple[tuple[str, str], ...]
"""The software and settings that a speed depends on, as names and values."""

MACHINE = ("driver", "host CPU", "power limit")
"""The names in a setup that are not software of figbench's or a framework's."""


class Unit(NamedTuple):
    """One card, or so many cores of one model of CPU. Anonymizing a report does not change it."""

    model: str
    hashed_uuid: str

    @property
    def is_slice(self) -> bool:
        return self.hashed_uuid.startswith("MIG")


class Method(NamedTuple):
    revision: int
    cut_to: int
    """The steps timed of each epoch, or 0 for all."""
    purpose: str
    validation: str
    """The digest of the pictures on which an accuracy was to be reached."""

    @property
    def window(self) -> str:
        if self.purpose == "soak":
            return "a soak"
        span = f"the first {counted(self.cut_to, 'step')}" if self.cut_to else "whole epochs"
        on = self.validation and f"on {self.validation[:8]}"
        return " ".join(
            filter(None, (span, "of" * (self.purpose == "inference"), self.purpose, on))
        )


class Work(NamedTuple):
    """What must be equal before two times may be compared."""

    workload: str
    batch: int
    backend: str
    mode: Mode
    precision: Precision
    spec: str
    data: str
    method: Method


class Source(NamedTuple):
    report: Outline
    result: Result
    place: tuple[int, int]
    """The numbers of the report among those given, and of the result in it."""


class Cell:
    def __init__(self, unit: Unit, work: Work, setup: Setup, sources: list[Source]) -> None:
        self.unit, self.work, self.setup = unit, work, setup
        self.sources = sorted(sources, key=lambda source: source.report.started)
        self.report, self.result, _ = self.sources[-1]
        self.device = unit.model
        """With enough of the UUID to tell it from others of its model."""
        self.failures = [source for source in self.sources if source.result.status != "ok"]
        wrong = [source for source in self.failures if source.result.status == "wrong_result"]
        processes = [] if wrong else _distinct_repeats(self.sources)
        self.starts = [started for started, _ in processes]
        """When each repeat's run began."""
        self.repeats = [repeat for _, repeat in processes]
        self.failure = (wrong or self.failures)[-1] if self.failures else None
        self.step_seconds = summary.values(self.repeats)
        self.flags = self._flags() if self.repeats else []

    @property
    def status(self) -> str:
        """A wrong result in any run voids the others' figures. Other failures only flag them."""
        return self.failure.result.status if self.failure and not self.repeats else "ok"

    @property
    def projected(self) -> bool:
        return bool(self.work.method.cut_to)

    @property
    def on_card(self) -> bool:
        return self.report.device.platform == "cuda"

    @property
    def size(self) -> str:
        return self.result.size or "custom"

    @property
    def label(self) -> str:
        work = self.work
        how = f"{work.backend} {work.mode} {work.precision} {work.method.purpose}"
        return f"{work.workload} batch {work.batch} {how.rstrip()}"

    def _flags(self) -> list[str]:
        flags = {str(flag.name) for source in self.sources for flag in source.result.flags}
        if len(self.repeats) > 1:
            flags.discard("noisy")
            if summary.reach(self.step_seconds) > NOISY_ABOVE:
                flags.add("noisy")
        if self.failures or any(source.result.earlier_failures for source in self.sources):
            flags.add("failed-once")
        return sorted(flags)


def gather(reports: Iterable[Outline]) -> list[Cell]:
    """In the order in which they are shown."""
    pools: dict[tuple[Unit, Work, Setup], list[Source]] = defaultdict(list)
    reports = [*reports]
    # A run in which everything failed read no limit, but must still count against the others.
    last_limits = {
        unit_of(report): limit
        for report in sorted(reports, key=lambda report: report.started)
        if (limit := _power_limit(report))
    }
    for number, report in enumerate(reports):
        unit = unit_of(report)
        machine = _machine(report, _power_limit(report) or last_limits.get(unit))
        for place, result in enumerate(report.results):
            key = unit, _work(report, result), (*_software(result, report.host.name), *machine)
            pools[key].append(Source(report, result, (number, place)))
    cells = [Cell(*key, pools[key]) for key in sorted(pools, key=_order)]
    name_devices(cells)
    return cells


def unit_of(report: Outline) -> Unit:
    device, host = report.device, report.host
    if device.uuid:
        return Unit(device.name, hashed(device.uuid))
    quota = f" under a quota of {host.quota_cores:g}" if host.quota_cores else ""
    return Unit(f"{device.name}, {counted(host.usable_cores, 'core')}{quota}", "")


def name_devices(cells: Sequence[Cell]) -> None:
    uuids = {cell.unit: cell.report.device.uuid or "" for cell in cells}
    models = Counter(unit.model for unit in uuids)
    starts = Counter((unit.model, uuid[:12]) for unit, uuid in uuids.items())
    for cell in cells:
        model, uuid = cell.unit.model, uuids[cell.unit]
        if models[model] > 1 or cell.unit.is_slice:
            cell.device = f"{model} ({uuid[:12] if starts[model, uuid[:12]] == 1 else uuid})"


def variants(cells: Sequence[Cell]) -> dict[Cell, str]:
    """What tells each cell from others of its device and label. Empty if there are none."""
    alike = defaultdict(list)
    for cell in cells:
        alike[cell.unit, cell.label].append(cell)
    found: dict[Cell, str] = {}
    for group in alike.values():
        descriptions = [
            {"spec": c.work.spec[:8], "data": c.work.data[:8], "timed over": c.work.method.window}
            | dict(c.setup)
            for c in group
        ]
        found |= zip(group, telling_apart(descriptions), strict=True)
    return found


def interrupted(cells: Iterable[Cell]) -> list[tuple[str, str]]:
    """The device and start of each run that no given report shows finished."""
    finished: dict[tuple[str, str], bool] = defaultdict(bool)
    for cell in cells:
        for source in cell.sources:
            finished[cell.device, source.report.started] |= source.report.complete
    return [run for run, done in finished.items() if not done]


def workload_order(name: str) -> tuple[int, str]:
    return BUILT_IN.index(name) if name in BUILT_IN else len(BUILT_IN), name


def _order(key: tuple[Unit, Work, Setup]) -> tuple[object, ...]:
    unit, work, setup = key
    return unit, workload_order(work.workload), work, setup


def _work(report: Outline, result: Result) -> Work:
    cut_to = result.timed_steps if result.timed_steps < result.steps_per_epoch else 0
    return Work(
        result.workload,
        result.batch,
        result.backend,
        result.mode,
        result.precision,
        result.digests.spec,
        result.digests.data,
        Method(
            report.method,
            cut_to,
            result.purpose,
            result.goal.validation_digest if result.goal else "",
        ),
    )


def _software(result: Result, host: str) -> Setup:
    lowering = result.lowering
    return (
        *sorted(lowering.libraries.items()),
        ("lowering", str(lowering.revision)),
        *sorted(
            (name, scrubbed(value, host, True)) for name, value in lowering.environment.items()
        ),
    )


def _power_limit(report: Outline) -> float | None:
    results = report.results if report.device.uuid else ()
    cards = (repeat.conditions.card for result in results for repeat in result.repeats[:1])
    return next((card.power_limit_watts for card in cards if card and card.power_limit_watts), None)


def _machine(report: Outline, limit: float | None) -> Setup:
    found = {"method": str(report.method), "driver": report.device.driver}
    if report.device.uuid:
        found["host CPU"] = f"{report.host.cpu}, {counted(report.host.usable_cores, 'core')}"
        found["power limit"] = f"{limit:.0f} W" if limit else None
    return tuple((name, value) for name, value in found.items() if value)


def _distinct_repeats(sources: list[Source]) -> list[tuple[str, Repeat]]:
    """A process counts once, in however many copies or earlier states of its report it stands."""
    repeats: dict[object, tuple[str, Repeat]] = {}
    for report, result, _ in sources:
        seen: dict[object, int] = defaultdict(int)
        for repeat in result.repeats if result.status == "ok" else ():
            if repeat.attempt:  # a seed needs as many epochs each time, so only its newest counts
                repeats[repeat.attempt.seed] = report.started, repeat
                continue
            seen[mark := (report.started, *repeat.step_seconds)] += 1
            repeats[mark, seen[mark]] = report.started, repeat
    return list(repeats.values())
