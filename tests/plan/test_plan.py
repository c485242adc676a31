import numpy as np
import pytest

from figbench.plan.plan import Plan
from figbench.plan.state import initial_state
from figbench.spec.load import load
from tests.support import specs


def plan_of(workload, seed=0):
    return Plan(workload, np.arange(workload.data.train, dtype=np.int32) % 2, seed)


@pytest.mark.parametrize(
    ("name", "spec", "plan"),
    [
        ("figtab3", "be70780c7a8da068", "2899f830b3a1f0c7"),
        ("cifar2", "e8cb32b1adbe51c2", "63b5e25a8881980f"),
        ("catsdogs1", "a8d6b93526a31531", "48f1dc5020bbabbb"),
    ],
)
def test_digests_are_pinned(name, spec, plan):
    """A change here ends comparison with older reports."""
    workload = load(name)
    assert (workload.digest[:16], plan_of(workload).digest[:16]) == (spec, plan)
    assert plan_of(workload, seed=1).digest[:16] != plan


def test_initial_weights():
    kernel, bias, t_left, a_left, t_right, a_right = initial_state(load("figtab3"), 0).params[:6]
    glorot, srelu = np.sqrt(6 / (25 * 3 + 25 * 64)), np.sqrt(3) / (44 * 44 * 64) ** 0.25
    for values, limit in ((kernel, glorot), (a_left, srelu), (t_right, srelu)):
        assert 0.99 * limit < np.abs(values).max() <= limit * (1 + 1e-6)
        assert values.std() == pytest.approx(limit / np.sqrt(3), rel=0.03)
    assert abs(np.corrcoef(a_left.ravel(), t_right.ravel())[0, 1]) < 0.01
    assert (bias == 0).all()
    assert (t_left == 0).all()
    assert (a_right == 1).all()


def test_an_epoch_sees_each_picture_once_and_averages_the_short_batch_over_its_own_size():
    plan = plan_of(specs.every_layer())
    epoch = plan.epoch(0)
    assert sorted(epoch.indices[epoch.weights > 0]) == list(range(28))
    np.testing.assert_array_equal(epoch.labels, epoch.indices % 2)
    np.testing.assert_allclose(epoch.weights[-2:], [[1 / 6] * 6, [1 / 4] * 4 + [0, 0]])
    for name in ("indices", "warps", "keys"):
        assert (getattr(epoch, name) != getattr(plan.epoch(1), name)).any()


def test_groups_end_in_idle_steps():
    epoch = plan_of(specs.every_layer()).epoch(0)
    groups = epoch.in_groups(3)
    assert [group.weights.any(axis=1).tolist() for group in groups] == [
        [True, True, True],
        [True, True, False],
    ]
    np.testing.assert_array_equal(groups[1].keys[:2], epoch.keys[3:])
