"""How far above its expected value a night may lie. All values are logarithms.

`scripts/simulate_alarms.py` shows what these constants cost and catch.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from statistics import fmean, median
from typing import NamedTuple

from scipy.special import stdtrit

from figbench.compare.verdict import Floors

FLOORS = {"time": math.log1p(Floors().time), "memory": math.log1p(Floors().memory)}
WINDOWS = {1: 4.0, 3: 3.8, 5: 4.4}
"""The counts of last nights that are averaged, and the fewest standard errors that each needs.
That is more than the confidence asks, because real noise has heavier tails than the normal."""
CONFIDENCE = 0.9995

# What is assumed before any evidence, and how many degrees of freedom that is worth.
NIGHT_NOISE, PROCESS_NOISE, CARD_SPREAD = 0.01, 0.015, 0.015
ASSUMED_FREEDOM, MOST_PEER_FREEDOM = 8, 50
WILD_NIGHT = 6
"""In standard deviations from the median."""
WILD_VARIANCE = 16
"""A card whose variance is this many times its peers' is left out of theirs."""


class Scatter(NamedTuple):
    """Of one card's nights about their mean."""

    mean: float
    squares: float
    freedom: int
    assumed_variance: float

    @classmethod
    def of(cls, values: Sequence[float], assumed_variance: float) -> "Scatter":
        """Without wild nights, one of which would widen the card's limits for good."""
        if len(values) > 2:
            most = WILD_NIGHT * max(math.sqrt(assumed_variance), robust_spread(values))
            middle = median(values)
            values = [value for value in values if abs(value - middle) <= most]
        mean = fmean(values)
        return cls(mean, sum((v - mean) ** 2 for v in values), len(values) - 1, assumed_variance)


class Pool:
    """The scatter of all cards of one model in one series."""

    def __init__(self, scatters: Sequence[Scatter]) -> None:
        variances = [each.squares / each.freedom for each in scatters if each.freedom]
        self._most = WILD_VARIANCE * max(median(variances or [0]), NIGHT_NOISE**2)
        tame = [each for each in scatters if self._is_tame(each)]
        self._squares = sum(each.squares for each in tame)
        self._freedom = sum(each.freedom for each in tame)

    def noise(self, own: Scatter) -> "Noise":
        """The peers refine what is assumed, and the card's own nights refine that."""
        squares, freedom = self._squares, self._freedom
        if self._is_tame(own):
            squares, freedom = max(0, squares - own.squares), max(0, freedom - own.freedom)
        peers = (ASSUMED_FREEDOM * own.assumed_variance + squares) / (ASSUMED_FREEDOM + freedom)
        # A card whose processes scatter widely is not like its peers, however many they are.
        peers = max(peers, own.assumed_variance / 2 - NIGHT_NOISE**2 / 2)
        weight = min(ASSUMED_FREEDOM + freedom, MOST_PEER_FREEDOM)
        return Noise((weight * peers + own.squares) / (weight + own.freedom), weight + own.freedom)

    def _is_tame(self, scatter: Scatter) -> bool:
        return scatter.squares <= self._most * scatter.freedom


class Noise(NamedTuple):
    variance: float
    """Of one night."""
    freedom: int

    def limit(self, nights: int, reference_variance: float, floor: float) -> float:
        """The end of a prediction interval for the mean of so many nights."""
        errors = max(WINDOWS[nights], _quantile(self.freedom))
        return max(floor, errors * math.sqrt(self.variance / nights + reference_variance))


def excess(deviations: Sequence[float], limit: Callable[[int], float]) -> float | None:
    """The mean of the shortest run of last nights that is beyond its limit. Newest first."""
    tonight, most = deviations[0], 0.9 * limit(1)
    for nights in WINDOWS:
        # Tonight must show it too, so that an alarm ends with its cause.
        if nights <= len(deviations) and tonight > 0.6 * (bound := limit(nights)):
            # Capped, so that one wild night in the past cannot carry the rest.
            earlier = [min(each, most) for each in deviations[1:nights]]
            if (mean := fmean([tonight, *earlier])) > bound:
                return mean
    return None


def robust_spread(values: Sequence[float]) -> float:
    """The standard deviation, from the median absolute deviation."""
    middle = median(values)
    return 1.4826 * median([abs(value - middle) for value in values])


@lru_cache
def _quantile(freedom: int) -> float:
    return float(stdtrit(freedom, CONFIDENCE))
