"""One card's runs as nights, and which of them are its baseline."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Literal, NamedTuple

from figbench.fleet import hardware
from figbench.fleet.decisions import Accept, Decision, Retire
from figbench.fleet.runs import Run

LEARNING_NIGHTS = 5

Quantity = Literal["time", "memory"]
Night = list[Run]
"""One call of `figbench nightly`: a run, and any rerun."""


class Baseline(NamedTuple):
    nights: list[int]
    """Their numbers; while it is learning, of those so far."""
    accepted: bool

    def nights_to_go(self, night: int) -> int | None:
        """Until it is whole, counting from after this night. None if this night can be judged."""
        if self.accepted or (len(self.nights) == LEARNING_NIGHTS and self.nights[-1] < night):
            return None
        return LEARNING_NIGHTS - len(self.nights)


class Card:
    def __init__(self, runs: Sequence[Run], decisions: Sequence[Decision] = ()) -> None:
        self.nights: list[Night] = []
        for run in runs:
            if run.figures.rerun and self.nights:
                self.nights[-1].append(run)
            else:
                self.nights.append([run])
        self.latest = runs[-1]
        self.name = self.latest.context.card
        self.accepts = [each for each in reversed(decisions) if isinstance(each, Accept)]
        """The newest first."""
        retirements = [each.at.timestamp() for each in decisions if isinstance(each, Retire)]
        self.retired = bool(retirements) and retirements[-1] >= self.latest.figures.started
        self._baselines: dict[str, Baseline] = {}

    @cached_property
    def accepted_nights(self) -> list[int]:
        """Of the newest accept."""
        return self._within(self.accepts[0]) if self.accepts else []

    @cached_property
    def known_hardware(self) -> hardware.Known:
        accepted = self.accepted_nights
        since = self.nights[accepted[-1] if accepted else 0 :]
        counts = {night[-1].figures.sensors.counts for night in since}
        usual = accepted or islice(self._clean(), LEARNING_NIGHTS)
        nights = [[run.figures.sensors for run in self.nights[number]] for number in usual]
        return hardware.known(nights, counts, accepted=bool(accepted))

    def baseline(self, key: str) -> Baseline:
        if key not in self._baselines:
            for accept in self.accepts:
                if nights := [n for n in self._within(accept) if self.nights[n][0].reading(key)]:
                    self._baselines[key] = Baseline(nights, accepted=True)
                    break
            else:
                self._baselines[key] = Baseline(self.learnt(key), accepted=False)
        return self._baselines[key]

    def learnt(self, key: str) -> list[int]:
        """Its first clean nights. New software before they are all there starts them again."""
        found: list[int] = []
        for number in self._clean():
            run = self.nights[number][0]
            if run.reading(key):
                if found and self.nights[found[0]][0].software(key) != run.software(key):
                    found = []
                found.append(number)
                if len(found) == LEARNING_NIGHTS:
                    break
        return found

    def value(self, number: int, key: str, quantity: Quantity) -> float | None:
        """A night's logarithm, over its usable runs."""
        readings = [run.reading(key) for run in self.nights[number] if run.usable]
        values = [v for each in readings if each and (v := getattr(each, quantity)) is not None]
        return sum(values) / len(values) if values else None

    def before(self, number: int, key: str, quantity: Quantity) -> Iterator[tuple[int, float]]:
        """The earlier nights that have a value, newest first."""
        for earlier in range(number - 1, -1, -1):
            if (value := self.value(earlier, key, quantity)) is not None:
                yield earlier, value

    def run_of(self, number: int, key: str) -> Run:
        """Of a night that has a value."""
        return next(run for run in self.nights[number] if run.reading(key))

    def _within(self, accept: Accept) -> list[int]:
        first = bisect_left(self.nights, accept.first.timestamp(), key=_start)
        last = bisect_right(self.nights, accept.last.timestamp(), key=_start)
        return [number for number in range(first, last) if self.nights[number][0].usable]

    def _clean(self) -> Iterator[int]:
        for number, night in enumerate(self.nights):
            if all(run.usable for run in night) and not hardware.is_overheating(
                night[0].figures.sensors
            ):
                yield number


def _start(night: Night) -> float:
    return night[0].figures.started
