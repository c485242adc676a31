"""Progress on standard error: a live bar on a terminal, plain lines elsewhere."""

from contextlib import suppress
from typing import Self

from rich import progress

from figbench.cli.text import console, device_text, say
from figbench.measure.run import Request
from figbench.report.format import Result
from figbench.report.words import figure


class Progress:
    def __init__(self, request: Request, among_others: bool = False) -> None:
        self._request = request
        self._prefix = f"{(request.device.uuid or '')[:12]} " * among_others
        self._label = ""
        self._lacking: set[tuple[str, str | None]] = set()
        self._console = console(stderr=True)
        self._bar = progress.Progress(
            progress.BarColumn(bar_width=20),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.description}", markup=False),
            console=self._console,
            refresh_per_second=1,  # drawing takes a core from a worker that is being timed
            transient=True,
            disable=among_others or not self._console.is_terminal,
        )
        self._task = self._bar.add_task("")

    def __enter__(self) -> Self:
        say(f"Measuring on {device_text(self._request.device)}")
        self._bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        with suppress(OSError):  # the terminal may have gone, and the results are yet to be kept
            self._bar.stop()

    def starting(self, label: str, done: int, total: int) -> None:
        self._label = self._prefix + label
        self._bar.update(self._task, completed=done, total=total)

    def stage(self, name: str) -> None:
        self._bar.update(self._task, description=f"{self._label}: {name}")

    def say(self, line: str) -> None:
        say(line)

    def finished(self, result: Result) -> None:
        if result.status == "unsupported":  # seldom the workload's doing, so all would say it
            if (result.backend, result.reason) in self._lacking:
                return
            self._lacking.add((result.backend, result.reason))
        if result.step_seconds is None or result.images_per_second is None:
            say(f"{self._label}: {result.status}: {result.reason}")
            return
        remarks: list[str] = [flag.name for flag in result.flags]
        if not result.soak and len(result.repeats) < self._request.repeats:
            remarks = ["provisional", *(name for name in remarks if name != "noisy")]
        say(
            f"{self._label}: {figure(result.step_seconds.median * 1e3)} ms a step, "
            f"{figure(result.images_per_second.median)} images/s"
            + (f" ({', '.join(remarks)})" if remarks else "")
        )
