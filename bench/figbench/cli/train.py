"""`figbench train`."""

import sys
from collections.abc import Iterator
from contextlib import suppress

from figbench.cli.sources import bar
from figbench.cli.text import console, say
from figbench.errors import Exit
from figbench.report.format import Interval, Result
from figbench.report.words import counted, figure, percent, printable, span
from figbench.training.folder import REPORT
from figbench.training.lines import Lines
from figbench.training.request import Request
from figbench.training.train import train


class _Live(Lines):
    """On a terminal, the line for an epoch in hand is rewritten as it goes."""

    def __init__(self, name_seeds: bool) -> None:
        super().__init__(say, name_seeds)
        self._console = console(stderr=True)

    def stage(self, name: str) -> None:
        self._rewrite(f"{self.label}: {name}" if self.label else name)

    def say(self, line: str) -> None:
        self._rewrite("")
        self.label = ""
        super().say(printable(line))

    def _rewrite(self, text: str) -> None:
        if self._console.is_terminal:
            width = self._console.width - 1
            with suppress(OSError):
                print(f"\r{text[:width]:{width}}\r", end="", file=sys.stderr, flush=True)


def train_and_show(request: Request) -> Exit:
    live = _Live(name_seeds=request.seeds > 1)
    try:
        done = train(request, live, bar)
    except KeyboardInterrupt:
        live.say("Interrupted. To go on, repeat the command with --resume.")
        raise
    for folder, history in done.histories.items():
        seconds = figure(sum(epoch.seconds for epoch in history.epochs))
        print(f"{folder}: {history.outcome}")
        print(
            f"  {seconds} s of training; over-fitting score {history.overfitting:.4f}, "
            f"under-fitting score {history.underfitting:.4f}"
        )
        if history.ended == "stop":
            print("The stop file ended it. To go on, repeat the command with --resume.")
    if done.report:
        print(*_to_goal(done.report.results[0]), f"Report: {request.out / REPORT}", sep="\n")
    missed = request.target_accuracy and any(h.ended != "target" for h in done.histories.values())
    if missed and not done.report:
        print("It did not reach the target, so there is no report.")
    return Exit.INCONCLUSIVE if missed else Exit.FINE


def _to_goal(result: Result) -> Iterator[str]:
    assert result.goal
    target = percent(result.goal.accuracy)
    attempts = [repeat.attempt for repeat in result.repeats if repeat.attempt]
    seeds = counted(len(attempts), "seed")
    if not result.seconds_to_goal:
        missed = sum(not attempt.reached for attempt in attempts)
        yield f"{missed} of {seeds} did not reach {target}, so no time is given."
        return
    yield f"To {target}, over {seeds}: {_text(result.seconds_to_goal, 's')} of training"
    if result.joules_to_goal:
        yield f"  and {_text(result.joules_to_goal, 'J')}, with scoring and saving"
    for flag in result.flags:
        if flag.name not in ("noisy", "drifting"):  # which are of the steps
            yield f"{flag.name}: {flag.evidence}"


def _text(interval: Interval, unit: str) -> str:
    ends = span(interval.low, interval.high)
    return f"{figure(interval.median)} {unit}" + f" (95% interval {ends})" * bool(ends)
