"""Simulated comparisons, through the real verdict."""

from collections import Counter

import numpy as np

from figbench.compare.verdict import Floors, verdict_on
from figbench.report import summary


def shares(slowdown, trials, repeats=5, noise=0.015, tails=None):
    """`tails` is the degrees of freedom of Student's t, for noise with outliers."""
    rng = np.random.default_rng(0)
    shape = (trials, 2, repeats)
    draws = (
        rng.standard_t(tails, shape) * np.sqrt(1 - 2 / tails) if tails else rng.normal(size=shape)
    )
    times = np.exp(noise * draws) * [[1], [1 + slowdown]]
    verdicts = (verdict_on(summary.ratio(new, base), Floors().time) for base, new in times.tolist())
    return Counter({verdict: count / trials for verdict, count in Counter(verdicts).items()})
