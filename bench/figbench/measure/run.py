"""A whole run: every cell's repeats, interleaved, and the report."""

import itertools
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Protocol

from figbench import __version__
from figbench.backend.interface import Precision
from figbench.measure.cell import Cell, Subject
from figbench.measure.host import describe_host
from figbench.measure.timing import choose_window
from figbench.report.format import Device, Report, Result
from figbench.spec.cost import nominal_step_seconds
from figbench.spec.workload import Workload


@dataclass(frozen=True)
class Request:
    workloads: list[Workload]
    backends: list[str]
    precisions: list[Precision]
    device: Device
    epochs: int | None
    steps: int | None
    repeats: int
    seed: int
    timeout: float
    command: str


class Observer(Protocol):
    def starting(self, cell: Cell, done: int, total: int) -> None: ...

    def stage(self, name: str) -> None: ...

    def finished(self, result: Result) -> None:
        """With a cell's result so far, after each of its repeats."""


class Run:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._started = datetime.now(UTC).isoformat(timespec="seconds")
        self._complete = False
        platform = request.device.platform
        subjects = [
            Subject(
                each, request.seed, choose_window(each, platform, request.epochs, request.steps)
            )
            for each in request.workloads
        ]
        self._cells = [
            Cell(*combination, request.device)
            for combination in itertools.product(subjects, request.backends, request.precisions)
        ]

    def measure(self, observer: Observer) -> None:
        """A round gives each cell one repeat, so that a slow spell cannot hit one cell alone."""
        cheapest_first = sorted(self._cells, key=_cost)
        turns = cheapest_first * self._request.repeats
        for done, cell in enumerate(turns):
            if cell.failure is None:
                observer.starting(cell, done, len(turns))
                cell.measure(self._request.timeout, observer.stage)
                observer.finished(cell.result())
        self._complete = True

    def report(self) -> Report:
        """Of what has been measured so far."""
        return Report(
            schema=1,
            figbench=__version__,
            started=self._started,
            command=self._request.command,
            complete=self._complete,
            host=describe_host(),
            device=self._request.device,
            results=[cell.result() for cell in self._cells if cell.repeats or cell.failure],
            workloads=self._request.workloads,
        )


def _cost(cell: Cell) -> float:
    return nominal_step_seconds(cell.subject.workload)
