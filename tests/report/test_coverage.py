"""Seeded simulations: the 95% intervals cover the truth 93% to 97% of the time."""

import numpy as np
import pytest

from figbench.report import summary
from tests.support.reports import repeat

TRIALS = 3000


def covers(interval, truth=1.0):
    return interval.low <= truth <= interval.high


def processes(rng, count, between=0.015, hiccups=0.0):
    """Each process has a speed of its own, about which its five epochs vary by 0.5%."""
    logs = rng.normal(0, between, (count, 1)) + rng.normal(0, 0.005, (count, 5))
    return summary.values([*map(repeat, np.exp(logs) * (1 + (rng.random((count, 5)) < hiccups)))])


@pytest.mark.parametrize(
    ("count", "hiccups"), [(2, 0), (3, 0), (5, 0), (10, 0), (3, 0.02), (10, 0.02)]
)
def test_a_fixed_number_of_repeats(count, hiccups):
    rng = np.random.default_rng(count)
    runs = (processes(rng, count, hiccups=hiccups) for _ in range(TRIALS))
    assert 0.93 <= np.mean([covers(summary.interval(run)) for run in runs]) <= 0.97


def coverage_of_stopping(spread, stop):
    covered = []
    for run in np.exp(np.random.default_rng(0).normal(0, spread, (TRIALS, 150))).tolist():
        count = next(n for n in range(3, len(run) + 1) if n == len(run) or stop(run[:n]))
        covered.append(covers(summary.interval(run[:count])))
    return np.mean(covered)


@pytest.mark.parametrize("spread", [0.005, 0.01, 0.015, 0.02, 0.03])
def test_repeats_added_until_the_interval_settles(spread):
    assert 0.93 <= coverage_of_stopping(spread, lambda run: summary.settled(run, 0.01)) <= 0.97


def test_stopping_at_the_first_tight_interval_would_not_do():
    assert coverage_of_stopping(0.015, lambda run: summary.reach(run) <= 0.01) < 0.92


def test_the_gain_of_one_mode_over_another():
    rng = np.random.default_rng(0)
    pairs = (
        ([2 * value for value in processes(rng, 3, between=0.04)], processes(rng, 3))
        for _ in range(TRIALS)
    )
    assert 0.93 <= np.mean([covers(summary.ratio(*pair), truth=2) for pair in pairs]) <= 0.97
