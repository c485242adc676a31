"""Simulated runs whose true value is 1. Each case draws one run and returns its interval."""

from functools import partial

import numpy as np

from figbench.report import summary
from tests.support.reports import repeat

TARGET = 0.01


def share_covered(case, trials):
    rng = np.random.default_rng(0)
    return np.mean([(found := case(rng)).low <= 1 <= found.high for _ in range(trials)])


def _processes(rng, count, between=0.015, hiccups=0.0):
    """Each process has a speed of its own, about which its five epochs vary by 0.5%."""
    logs = rng.normal(0, between, (count, 1)) + rng.normal(0, 0.005, (count, 5))
    doubled = rng.random((count, 5)) < hiccups
    return summary.values([*map(repeat, np.exp(logs) * (1 + doubled))])


def _fixed(rng, count, hiccups=0.0):
    return summary.interval(_processes(rng, count, hiccups=hiccups))


def _until(rng, between, stop=summary.settled):
    values = _processes(rng, 3, between)
    while not stop(values, TARGET):
        values += _processes(rng, 1, between)
    return summary.interval(values)


def _gain(rng):
    return summary.ratio(_processes(rng, 3, between=0.04), _processes(rng, 3))


CASES = {
    **{f"{count} repeats": partial(_fixed, count=count) for count in (2, 3, 5, 10)},
    "3 repeats, with 2% of epochs taking twice as long": partial(_fixed, count=3, hiccups=0.02),
    **{
        f"`--until 1%`, with a spread of {between:.1%}": partial(_until, between=between)
        for between in (0.005, 0.01, 0.015, 0.02, 0.03)
    },
    "A gain, 3 repeats against 3, with spreads of 4% and 1.5%": _gain,
}
REJECTED = {
    "Not used: stopping at the first interval within 1%": partial(
        _until, between=0.015, stop=lambda values, target: summary.reach(values) <= target
    )
}
