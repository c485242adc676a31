import numpy as np
import pytest
from scipy import stats

from figbench.report.format import Energy, Interval, Memory
from figbench.report.summary import energy, interval, ratio, speeds, typical_memory
from figbench.spec.load import load
from tests.support.reports import repeat


def test_the_interval_is_students_on_logarithms():
    values = [1.0, 1.1, 1.5, 0.9]
    low, high = np.exp(stats.ttest_1samp(np.log(values), 0).confidence_interval(0.95))
    assert interval(values) == Interval(1.05, pytest.approx(low), pytest.approx(high))
    assert interval([2.0]) == Interval(2.0, None, None)


def test_a_repeat_counts_once_as_the_median_of_its_epochs():
    repeats = [repeat([0.1, 0.1, 9]), repeat([0.2] * 50), repeat([0.3])]
    step, epoch, images = speeds(repeats, load("figtab3"), timed_steps=313)
    assert step == interval([0.1, 0.2, 0.3])
    assert (epoch.median, epoch.projected) == (pytest.approx(62.6), False)
    assert (images.median, images.low) == pytest.approx((10_000 / 62.6, 10_000 / epoch.high))


def test_images_a_second_agree_with_the_epoch_for_an_even_count_too():
    _, epoch, images = speeds([repeat([0.1]), repeat([0.3])], load("figtab3"), timed_steps=5)
    assert (images.median * epoch.median, epoch.projected) == (pytest.approx(10_000), True)


def test_memory_is_the_median_and_missing_if_any_repeat_lacks_it():
    assert typical_memory([repeat([1], size) for size in (900, 21, 20)]) == Memory(10, 21, 30, {})
    patchy = typical_memory([repeat([1], 20), repeat([1], None)])
    assert patchy == Memory(10, None, 30, {"process_peak_bytes": "unreadable"})


def test_a_ratios_interval_is_welchs_on_logarithms():
    above, below = [2.0, 2.4, 2.1], [1.0, 1.01, 0.98, 1.0]
    welch = stats.ttest_ind(np.log(above), np.log(below), equal_var=False)
    low, high = np.exp(welch.confidence_interval(0.95))
    assert ratio(above, below) == Interval(2.1, pytest.approx(low), pytest.approx(high))
    assert ratio([2.0], below) == Interval(2.0, None, None)


def test_energy_is_scaled_from_the_timed_steps_to_an_epoch():
    read = repeat([1] * 4, card={"energy_joules": 80})
    found = energy([read], load("figtab3"), timed_steps=10)
    assert (found.joules_per_epoch.median, found.images_per_joule.median) == (626, 10_000 / 626)
    unread = repeat(card={"missing": {"energy_joules": "why"}})
    assert energy([read, unread], load("figtab3"), timed_steps=10) == Energy(None, None, "why")
