import numpy as np
import pytest
from msgspec.structs import replace

from figbench.errors import BadInput
from figbench.report.words import accuracy_text
from figbench.spec.workload import Monitor
from figbench.training.history import Epoch, History, deserves_checkpoint, read
from figbench.training.scores import Scores


def epochs(*accuracies):
    return [Epoch(n, 1, seen, 1 / n, unseen, 1) for n, (seen, unseen) in enumerate(accuracies, 1)]


def test_the_fitting_scores_are_the_tutorials():
    history = History(settings={}, epochs=epochs((0.5, 0.6), (0.8, 0.6), (1.0, 0.6)))
    assert history.overfitting == pytest.approx((1 * 0.2 + 2 * 0.4) / 3)
    assert history.underfitting == pytest.approx(0.7 / 3)
    assert history.best.epoch == 3
    assert History(settings={}, epochs=epochs((0.5, 0.6))).overfitting == 0


@pytest.mark.parametrize(
    ("accuracies", "saved"),
    [
        ([(0.995, 0.98)], True),
        ([(0.99, 0.99)], False),
        ([(0.995, 0.97)], False),
        ([(0.995, 0.5), (0.995, 0.995)], False),
        ([(0.995, 0.5), (0.996, 1.0)], True),
    ],
)
def test_the_monitor_keeps_high_records_with_a_small_gap(accuracies, saved):
    assert deserves_checkpoint(epochs(*accuracies), Monitor()) == saved


def test_a_single_logit_is_the_second_classs():
    scores = Scores(np.array([[np.log(3)], [-9.0], [5.0], [1.0]]), np.array([1, 0, 0, 0]))
    np.testing.assert_allclose(scores.probabilities[0], [0.25, 0.75])
    assert (scores.accuracy, scores.wrong.tolist()) == (0.5, [2, 3])
    assert scores.confusion.tolist() == [[1, 2], [0, 1]]


def test_only_no_mistake_reads_as_all():
    shares = (1, 1 - 1e-6, 0.99998, 0.99984, 0.5)
    assert [*map(accuracy_text, shares)] == ["100.00%", "99.9999%", "99.998%", "99.984%", "50.00%"]


@pytest.mark.parametrize(
    ("field", "value"),
    [("val_accuracy", 2), ("accuracy", -1), ("val_loss", 1e308), ("epoch", 10**400)],
    ids=["val_accuracy", "accuracy", "val_loss", "epoch"],
)
def test_a_figure_that_no_training_gives_is_refused(tmp_path, field, value):
    (sound,) = epochs((0.5, 0.6))
    History(settings={}, epochs=[replace(sound, **{field: value})]).save(tmp_path)
    with pytest.raises(BadInput, match=rf"epochs\[0\]\.{field}"):
        read(tmp_path)
