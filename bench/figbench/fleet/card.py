"""One card's runs as nights, and which of them are its baseline."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Literal

from figbench.fleet import hardware
from figbench.fleet.decisions import Accept, Decision, Retire
from figbench.fleet.runs import Run

LEARNING_NIGHTS = 5

Quantity = Literal["time", "memory"]
Night = list[Run]
"""One call of `figbench nightly`: a run, and any rerun."""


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
        self.accepted = next((d for d in reversed(decisions) if isinstance(d, Accept)), None)
        retirements = [each.at.timestamp() for each in decisions if isinstance(each, Retire)]
        self.retired = bool(retirements) and retirements[-1] >= self.latest.figures.started
        self._baselines: dict[str, list[int]] = {}

    @cached_property
    def accepted_nights(self) -> list[int]:
        if not self.accepted:
            return []
        first, last = self.accepted.first.timestamp(), self.accepted.last.timestamp()
        return [
            number
            for number, night in enumerate(self.nights)
            if first <= night[0].figures.started <= last and night[0].usable
        ]

    @cached_property
    def known_hardware(self) -> hardware.Known:
        if self.accepted_nights:
            runs = [run for number in self.accepted_nights for run in self.nights[number]]
            return hardware.accepted([run.figures.sensors for run in runs])
        every = (night[0].figures.sensors for night in self.nights)
        clean = [self.nights[n][0].figures.sensors for n in islice(self._clean(), LEARNING_NIGHTS)]
        return hardware.assumed(every, clean)

    def baseline(self, key: str) -> list[int]:
        """The numbers of a series' baseline nights, or of those so far while it is learning."""
        if key not in self._baselines:
            accepted = [n for n in self.accepted_nights if self.nights[n][0].reading(key)]
            self._baselines[key] = accepted or self.learnt(key)
        return self._baselines[key]

    def nights_to_go(self, key: str, night: int) -> int | None:
        """Until the baseline is whole, counting from after this night. None if it can be judged."""
        baseline = self.baseline(key)
        accepted = bool(baseline) and baseline[-1] in self.accepted_nights
        if accepted or (len(baseline) == LEARNING_NIGHTS and baseline[-1] < night):
            return None
        return LEARNING_NIGHTS - len(baseline)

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

    def _clean(self) -> Iterator[int]:
        for number, night in enumerate(self.nights):
            if all(run.usable for run in night) and not hardware.is_overheating(
                night[0].figures.sensors
            ):
                yield number
