"""The reference against things that owe nothing to it: differences, SciPy, and hand arithmetic."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from scipy import signal, special

from figbench.reference import layers, network
from figbench.reference.kinks import AS_COMPUTED
from figbench.reference.optimizer import Tensor, implied_gradient, update
from figbench.spec.layers import Conv, MaxPool
from figbench.spec.optimizers import SGD, Adam
from tests.support import specs


@settings(max_examples=40)
@given(specs.random_workloads())
def test_gradients_match_finite_differences(workload):
    rng = np.random.default_rng(0)
    plan, dataset = specs.plan_and_data(workload)
    step = plan.epoch(0).select(-1)
    params = [p + 0.1 * rng.standard_normal(p.shape) for p in plan.initial_state().params]
    _, gradients = network.loss_and_gradients(workload, dataset, params, step)
    for n, gradient in enumerate(gradients):
        direction = rng.standard_normal(gradient.shape)
        ahead, behind = (
            network.loss_and_gradients(
                workload, dataset, [*params[:n], moved, *params[n + 1 :]], step
            )[0]
            for moved in (params[n] + 1e-7 * direction, params[n] - 1e-7 * direction)
        )
        assert (ahead - behind) / 2e-7 == pytest.approx(np.vdot(gradient, direction), 1e-5, 1e-7)


def test_a_batch_in_pieces_gives_the_same():
    workload = specs.every_layer()
    plan, dataset = specs.plan_and_data(workload)
    arguments = (workload, dataset, plan.initial_state().params, plan.epoch(0).select(0))
    loss, gradients = network.loss_and_gradients(*arguments)
    with mock.patch.object(network, "ACTIVATIONS_AT_ONCE", 1):
        in_pieces, piecewise = network.loss_and_gradients(*arguments)
    assert in_pieces == pytest.approx(loss, rel=1e-13)
    for a, b in zip(gradients, piecewise, strict=True):
        np.testing.assert_allclose(a, b, atol=1e-14)


def test_convolution_is_correlation():
    rng = np.random.default_rng(0)
    x, kernel = rng.standard_normal((1, 9, 8, 2)), rng.standard_normal((3, 2, 2, 1))
    y, _ = layers.conv(x, [kernel, np.ones(1)], Conv(1, (3, 2), (2, 1)).window((9, 8, 2)))
    np.testing.assert_allclose(y[0], signal.correlate(x[0], kernel[..., 0], "valid")[::2] + 1)


def test_the_first_maximum_takes_the_whole_gradient():
    x = np.array([[1.0, 5], [5, 5]]).reshape(1, 2, 2, 1)
    _, backward = layers.max_pool(x, MaxPool().window((2, 2, 1)), AS_COMPUTED)
    assert backward(np.ones((1, 1, 1, 1)))[0].ravel().tolist() == [0, 1, 0, 0]


def test_srelu_has_three_slopes_and_takes_the_left_one_at_each_kink():
    params = [np.array([value]) for value in (1.0, 0.25, -2.0, 3.0)]
    x = np.array([[-3.0], [1], [2], [3], [5]])
    y, backward = layers.srelu(x, params, AS_COMPUTED)
    assert y.ravel().tolist() == [0, 1, 2, 3, 9]
    assert backward(np.ones_like(x))[0].ravel().tolist() == [0.25, 0.25, 1, 1, 3]


def test_losses_do_not_clip():
    logits, labels = np.array([[900.0, -900, 0], [1, 2, 3]]), np.array([1, 2])
    expected = -special.log_softmax(logits, axis=1)[[0, 1], labels]
    np.testing.assert_allclose(network.cross_entropy(logits, labels)[0], expected)
    binary, _ = network.cross_entropy(logits[:, :1], np.array([0, 1]))
    np.testing.assert_allclose(binary, -special.log_expit([-900, 1]))


def test_adam_adds_epsilon_to_the_corrected_root():
    zeros = [np.zeros(1), np.zeros(1)]
    after = update(Adam(), 0, None, Tensor(np.zeros(1), zeros), np.array([1e-8]))
    assert after.value == pytest.approx(-0.5e-3)


def test_sgd_keeps_the_decayed_rate_inside_the_velocity():
    after = update(
        SGD(0.2, 0.5, 0.1), 10, None, Tensor(np.ones(1), [np.array([4.0])]), np.array([10.0])
    )
    assert (after.slots[0], after.value) == (pytest.approx(1), pytest.approx(2))


def test_max_norm_works_down_the_first_axis():
    after = update(SGD(), 0, 2.5, Tensor(np.array([[3.0, 1], [4, 0]]), []), np.zeros((2, 2)))
    np.testing.assert_allclose(after.value, [[1.5, 1], [2, 0]], rtol=2e-7)


@pytest.mark.parametrize("optimizer", [Adam(), SGD(0.1, 0.9, 0.01), SGD(0.1, 0, 0.01)])
def test_an_update_gives_its_gradient_back(optimizer):
    value, gradient, *slots = np.random.default_rng(0).random((2 + optimizer.slots, 5))
    before = Tensor(value, slots)
    after = update(optimizer, 7, None, before, gradient)
    np.testing.assert_allclose(implied_gradient(optimizer, 7, None, before, after)[0], gradient)
