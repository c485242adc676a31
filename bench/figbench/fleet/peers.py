"""What the cards of one model say of each other: how noisy a night is, and how fast is normal."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice
from statistics import fmean, median
from typing import NamedTuple

from figbench.fleet.card import LEARNING_NIGHTS, Card, Quantity
from figbench.fleet.limits import (
    CARD_SPREAD,
    NIGHT_NOISE,
    PROCESS_NOISE,
    Noise,
    Pool,
    Scatter,
    robust_spread,
)
from figbench.fleet.runs import Run, Sensors

RECENT_NIGHTS = 5
MANY = 30
"""With more peers than this, leaving the card itself out of their median changes nothing."""
FEWEST_FOR_SPREAD = 5


class Normal(NamedTuple):
    """The peers' median time, and the variance of a healthy card's about it."""

    time: float
    variance: float
    peers: int
    sensors: list[Sensors]


class Peers:
    def __init__(self, cards: Iterable[Card]) -> None:
        scatters = defaultdict(list)
        self._levels: dict[object, dict[str, tuple[float, Sensors]]] = defaultdict(dict)
        self._of_many: dict[object, Normal] = {}
        widths: dict[str, Counter[float]] = defaultdict(Counter)
        for card in cards:
            widths[card.latest.context.model][card.latest.figures.sensors.pcie_width or 0] += 1
            run = next((night[0] for night in reversed(card.nights) if night[0].usable), None)
            for series in run.context.series if run else ():
                assert run
                scatters[series.key, "time"].append(_own_noise(card, series.key, "time"))
                scatters[series.key, "memory"].append(_own_noise(card, series.key, "memory"))
                level = fmean(recent(card, len(card.nights), run, series.key))
                self._levels[_likeness(run, series.key)][card.name] = level, run.figures.sensors
        self._pools = {key: Pool(each) for key, each in scatters.items()}
        self.pcie_widths = {model: _usual_width(each) for model, each in widths.items()}

    def noise(self, card: Card, key: str, quantity: Quantity) -> Noise:
        return self._pools.get((key, quantity), Pool([])).noise(_own_noise(card, key, quantity))

    def normal(self, run: Run, key: str, noise: Noise) -> Normal | None:
        likeness = _likeness(run, key)
        levels = self._levels.get(likeness, {})
        if len(levels) > MANY:
            if likeness not in self._of_many:
                self._of_many[likeness] = _normal([*levels.values()], noise)
            return self._of_many[likeness]
        others = [each for card, each in levels.items() if card != run.context.card]
        return _normal(others, noise) if others else None


def recent(card: Card, night: int, run: Run, key: str) -> list[float]:
    """Its last times before this night, newest first, as far back as it was set up like the run."""
    likeness, times = _likeness(run, key), []
    for number, time in islice(card.before(night, key, "time"), RECENT_NIGHTS):
        if _likeness(card.run_of(number, key), key) != likeness:
            break
        times.append(time)
    return times


def scatter(card: Card, key: str, quantity: Quantity, nights: Sequence[int]) -> Scatter | None:
    values = [value for n in nights if (value := card.value(n, key, quantity)) is not None]
    return Scatter.of(values, _assumed_variance(card, key, quantity, nights)) if values else None


def _own_noise(card: Card, key: str, quantity: Quantity) -> Scatter:
    nights = card.baseline(key).nights
    if len(nights) < LEARNING_NIGHTS:  # a short accepted baseline says little of the noise
        nights = max(nights, card.learnt(key), key=len)
    unknown = Scatter(0, 0, 0, _assumed_variance(card, key, quantity, [-1]))
    return scatter(card, key, quantity, nights) or unknown


def _assumed_variance(card: Card, key: str, quantity: Quantity, nights: Sequence[int]) -> float:
    if quantity == "memory":
        return NIGHT_NOISE**2
    readings = [each for n in nights if (each := card.nights[n][0].reading(key))]
    variances = [each.variance for each in readings if each.processes > 1]
    between_processes = fmean(variances) if variances else PROCESS_NOISE**2
    return NIGHT_NOISE**2 + between_processes / min((r.processes for r in readings), default=1)


def _likeness(run: Run, key: str) -> object:
    """A lower power limit is no excuse: it is one of the ways in which a card is always slow."""
    machine = tuple(each for each in run.context.machine if each[0] != "power limit")
    return key, run.software(key), machine


def _usual_width(cards: Counter[float]) -> float:
    """Or 0 if the cards disagree, as where a board's slots differ."""
    ((width, count),) = cards.most_common(1)
    return width if count >= 0.75 * cards.total() else 0


def _normal(levels: list[tuple[float, Sensors]], noise: Noise) -> Normal:
    times = [time for time, _ in levels]
    middle, spread = median(times), CARD_SPREAD
    if len(times) >= FEWEST_FOR_SPREAD:
        spread = max(spread, robust_spread(times))
    of_median = 1.57 * (spread**2 + noise.variance) / len(times)
    return Normal(middle, spread**2 + of_median, len(times), [each for _, each in levels[:MANY]])
