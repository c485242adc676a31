import pytest

from tests.support.coverage import CASES, REJECTED, share_covered

TRIALS = 4000


@pytest.mark.parametrize("name", CASES)
def test_the_intervals_cover_the_truth_93_to_97_percent_of_the_time(name):
    assert 0.93 <= share_covered(CASES[name], TRIALS) <= 0.97


@pytest.mark.parametrize("name", REJECTED)
def test_stopping_at_the_first_tight_interval_would_not_do(name):
    assert share_covered(REJECTED[name], TRIALS) < 0.92
