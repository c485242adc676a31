"""Progress on standard error: a live bar on a terminal, plain lines elsewhere."""

from typing import Self

from rich import progress

from figbench.cli.text import console, device_text, figure
from figbench.measure.cell import Cell
from figbench.measure.run import Request
from figbench.report.format import Result


class Progress:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._label = ""
        self._console = console(stderr=True)
        self._bar = progress.Progress(
            progress.BarColumn(bar_width=20),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.description}", markup=False),
            console=self._console,
            refresh_per_second=1,  # drawing takes a core from a worker that is being timed
            transient=True,
            disable=not self._console.is_terminal,
        )
        self._task = self._bar.add_task("")

    def __enter__(self) -> Self:
        self._say(f"Measuring on {device_text(self._request.device)}")
        self._bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._bar.stop()

    def starting(self, cell: Cell, done: int, total: int) -> None:
        repeat = f"repeat {len(cell.repeats) + 1}/{self._request.repeats}"
        self._label = f"{cell.subject.workload.name} {cell.backend} {cell.precision}, {repeat}"
        self._bar.update(self._task, completed=done, total=total)

    def stage(self, name: str) -> None:
        self._bar.update(self._task, description=f"{self._label}: {name}")

    def finished(self, result: Result) -> None:
        if result.step_seconds is None or result.images_per_second is None:
            self._say(f"{self._label}: {result.status}: {result.reason}")
            return
        provisional = " (provisional)" if len(result.repeats) < self._request.repeats else ""
        self._say(
            f"{self._label}: {figure(result.step_seconds.median * 1e3)} ms a step, "
            f"{figure(result.images_per_second.median)} images/s{provisional}"
        )

    def _say(self, line: str) -> None:
        self._console.print(line, soft_wrap=True)
