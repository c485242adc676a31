import numpy as np
import pytest
from scipy import stats

from figbench.report.format import Interval, Memory, Repeat
from figbench.report.summary import interval, speeds, typical_memory
from figbench.spec.load import load


def repeat(step_seconds, process_bytes=1):
    missing = {} if process_bytes else {"process_peak_bytes": "unreadable"}
    return Repeat(0, 0, step_seconds, [], Memory(10, process_bytes, 30, missing))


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
