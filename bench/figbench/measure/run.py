"""A whole run: every cell's repeats, interleaved, then the ceilings, and the report."""

import dataclasses
import itertools
from collections.abc import Iterator
from time import monotonic
from typing import Protocol

from msgspec.structs import asdict, replace

from figbench import __version__
from figbench.backend.interface import Mode, Precision
from figbench.install.installation import Installation
from figbench.machine.host import describe_host
from figbench.measure.brought import Brought
from figbench.measure.cell import Cell, key_of
from figbench.measure.launcher import Launcher, Listener
from figbench.measure.limits import require_room_on_host
from figbench.measure.resume import require_same_conditions
from figbench.measure.standby import Standby
from figbench.measure.subject import Expectations, Subject
from figbench.report import summary
from figbench.report.format import Ceilings, Device, Report, Result, Size, Task, Until
from figbench.report.words import now
from figbench.spec.cost import nominal_step_seconds, step_flops
from figbench.spec.workload import Workload
from figbench.worker.messages import Failed, Probe, Probed
from figbench.worker.timing import METHOD, choose_window, soak_window


@dataclasses.dataclass(frozen=True)
class Request:
    workloads: dict[Workload, Size | None]
    """Each at each of its batch sizes."""
    installations: list[Installation]
    modes: list[Mode]
    precisions: list[Precision]
    device: Device
    epochs: int | None
    steps: int | None
    repeats: int
    until: Until | None
    seed: int
    timeout: float
    command: str
    brought: dict[Workload, Brought] = dataclasses.field(default_factory=dict)
    task: Task = "training"
    soak_seconds: float = 0
    expectations: Expectations = dataclasses.field(default_factory=dict)


class Observer(Listener, Protocol):
    def starting(self, label: str, done: int, total: int) -> None: ...

    def finished(self, result: Result) -> None:
        """With a cell's result so far, after each of its repeats."""


class Run:
    def __init__(self, request: Request) -> None:
        self._request, self._host = request, describe_host()
        self._starts = [now()]
        self._complete = False
        self._until = request.until
        self._probes: list[Ceilings] = []
        for workload in request.workloads:
            require_room_on_host(workload, self._host)
        device, window = request.device, (request.device.platform, request.epochs, request.steps)
        subjects = [
            Subject(
                workload,
                size,
                request.seed,
                choose_window(workload, *window, request.task == "inference"),
                request.expectations,
                request.brought.get(workload),
                request.task,
            )
            for workload, size in request.workloads.items()
        ]
        self._cells = [
            Cell(subject, Launcher(installation, device, mode, precision, request.timeout))
            for subject, installation, precision, mode in itertools.product(
                subjects, request.installations, request.precisions, request.modes
            )
            if mode in _modes(installation, request.modes)
        ]
        self._soaks = [_soak(self._cells, request.soak_seconds)] if request.soak_seconds else []

    def resume(self, earlier: Report) -> None:
        """Take on an earlier run's repeats. Raises `BadInput` if they would not be comparable."""
        require_same_conditions(earlier, self.report(), self._cells)
        cells = {cell.key: cell for cell in self._cells}
        for result in earlier.results:
            cells[key_of(result)].restore(result)
        retrying = any(cell.to_retry for cell in self._cells)
        again = self._starts if retrying or not earlier.complete else []
        self._starts = [earlier.started, *earlier.resumed, *again]
        self._until = earlier.until
        self._probes = [probe for probe in earlier.ceilings if probe.reason is None]

    def measure(self, observer: Observer) -> Iterator[None]:
        """Pauses after each piece of work, when the report has grown."""
        for soak in self._soaks:
            observer.starting(f"{soak.subject.workload.name}, soak", 0, 1)
            soak.measure(observer)
            observer.finished(soak.result())
            yield

        cheapest_first = sorted(self._cells, key=_cost)
        yield from self._rounds(cheapest_first, observer)

        while self._until and (unsettled := self._unsettled(cheapest_first, self._until)):
            cell, started = min(unsettled, key=lambda cell: len(cell.repeats)), monotonic()
            done = len(self._cells) - len(unsettled)
            self._repeat(cell, observer, str(len(cell.repeats) + 1), done, len(self._cells))
            spent = self._until.spent_seconds + monotonic() - started
            self._until = replace(self._until, spent_seconds=spent)
            yield

        launchers = self._unprobed()
        for done, launcher in enumerate(launchers):
            label = f"{launcher.installation.name} {launcher.precision}"
            observer.starting(label, done, len(launchers))
            self._probes.append(_probe(launcher, observer))
            yield
        self._complete = True

    def report(self) -> Report:
        """Of what has been measured so far."""
        measured = [cell for cell in self._cells + self._soaks if cell.repeats or cell.failure]
        return Report(
            schema=1,
            figbench=__version__,
            method=METHOD,
            started=self._starts[0],
            resumed=self._starts[1:],
            command=self._request.command,
            complete=self._complete,
            until=self._until,
            host=self._host,
            device=self._request.device,
            ceilings=list(self._probes),
            results=[cell.result(self._probes, self._until) for cell in measured],
            workloads=list(self._request.workloads),
        )

    def _rounds(self, cells: list[Cell], observer: Observer) -> Iterator[None]:
        """A round gives each cell one repeat, so that a slow spell cannot hit one cell alone."""
        repeats, standby = self._request.repeats, Standby(self._host, self._request.device)
        turns = list(itertools.product(range(repeats), cells))
        try:
            for done, (round_, cell) in enumerate(turns):
                if cell.is_due(round_):
                    later = (each.launch for due, each in turns[done + 1 :] if each.is_due(due))
                    standby.upcoming = next(filter(None, later), None)
                    number = f"{len(cell.repeats) + 1}/{repeats}"
                    self._repeat(cell, observer, number, done, len(turns), standby)
                    yield
        finally:
            standby.dismiss()

    def _repeat(
        self,
        cell: Cell,
        observer: Observer,
        number: str,
        done: int,
        total: int,
        standby: Standby | None = None,
    ) -> None:
        workload, batch, *how = cell.key
        sized = workload if cell.subject.size == "standard" else f"{workload} batch {batch}"
        observer.starting(f"{sized} {' '.join(map(str, how))}, repeat {number}", done, total)
        cell.measure(observer, standby)
        observer.finished(cell.result())

    def _unsettled(self, cells: list[Cell], until: Until) -> list[Cell]:
        if until.spent_seconds >= until.budget_seconds:
            return []
        return [
            cell
            for cell in cells
            if not (cell.failure or summary.settled(summary.values(cell.repeats), until.target))
        ]

    def _unprobed(self) -> list[Launcher]:
        """One for each backend and precision that has a figure. Inference has no roofline."""
        launchers = {
            (cell.launcher.installation.name, cell.launcher.precision): cell.launcher
            for cell in self._cells
            if cell.failure is None and cell.subject.task == "training"
        }
        probed = {(probe.backend, probe.precision) for probe in self._probes}
        return [launcher for key, launcher in launchers.items() if key not in probed]


def _modes(installation: Installation, asked: list[Mode]) -> list[Mode]:
    """Those that it has. With none of them, its results must say so."""
    return [mode for mode in asked if mode in installation.backend.trainers] or asked


def _cost(cell: Cell) -> float:
    return nominal_step_seconds(cell.subject.workload)


def _soak(cells: list[Cell], seconds: float) -> Cell:
    """Of the cell that has the most arithmetic a step, and so draws the most power."""
    cell = max(
        cells, key=lambda cell: (cell.launcher.mode == "tuned", step_flops(cell.subject.workload))
    )
    window = soak_window(cell.subject.window, seconds)
    return Cell(dataclasses.replace(cell.subject, window=window), cell.launcher)


def _probe(launcher: Launcher, listener: Listener) -> Ceilings:
    name, precision = launcher.installation.name, launcher.precision
    # Tuned workers keep freed memory, so that products do not wait for page faults.
    outcome = dataclasses.replace(launcher, mode="tuned").run(Probe(), listener)
    if isinstance(outcome, Failed):
        return Ceilings(name, precision, None, None, None, f"{outcome.status}: {outcome.reason}")
    assert isinstance(outcome, Probed)
    return Ceilings(name, precision, **asdict(outcome), reason=None)
