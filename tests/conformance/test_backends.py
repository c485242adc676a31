"""Tuned mode of every registered backend."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import Phase, given, settings

from figbench.backend import registry
from figbench.check.bounds import BOUNDS
from figbench.reference.network import inputs
from figbench.spec.load import BUILT_IN
from tests.support import scenarios, specs
from tests.support.checking import Target, complaints, evidence
from tests.support.faults import VARIANTS

TARGETS = [
    *(Target(name) for name in registry.names()),
    *(
        pytest.param(Target(name, "cuda", precision, steps_per_call=3), marks=pytest.mark.card)
        for name in registry.names()
        for precision in ("tf32", "fp32")
    ),
]
pytestmark = pytest.mark.parametrize("target", TARGETS, ids=str, indirect=True, scope="module")


@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_workloads_pass(target, call, name):
    workload = specs.shrunk(name) if target.interpreted else specs.shortened(name)
    assert complaints(workload, call(evidence, target, workload), target.bounds) == []


@pytest.mark.parametrize(
    "workload",
    [
        specs.every_layer(specs.ADAM),
        specs.every_layer(specs.MOMENTUM, outputs=1),
        specs.every_layer(specs.PLAIN_SGD),
    ],
    ids=["adam", "momentum-binary", "plain-sgd"],
)
def test_every_step_of_two_epochs_agrees(target, call, workload):
    findings = call(scenarios.own_trajectory, target, workload, epochs=2)
    assert len(findings) == 4 * 2 * workload.steps_per_epoch
    assert [str(found) for found in findings if not found.passed] == []


@pytest.mark.parametrize("optimizer", [specs.ADAM, specs.MOMENTUM], ids=["adam", "momentum"])
def test_the_form_that_a_card_runs_passes(target, call, optimizer):
    """The whole step compiled, three steps to a call, so that some steps are idle."""
    workload = specs.every_layer(optimizer)
    gathered = call(evidence, replace(target, steps_per_call=3), workload)
    assert complaints(workload, gathered, target.bounds) == []


@pytest.mark.parametrize(
    "workload",
    [specs.pool_ties(), specs.on_the_kink("relu"), specs.on_the_kink("srelu")],
    ids=["pool-ties", "relu-at-zero", "srelu-at-zero"],
)
def test_exact_ties_and_zeros_follow_the_spec(target, call, workload):
    # With no convolution to round them, these are exact on a card too.
    strict = replace(target.bounds, close_calls=BOUNDS["cpu", "fp32"].close_calls)
    assert complaints(workload, call(evidence, target, workload), strict) == []


@settings(max_examples=8, phases=[Phase.generate])
@given(workload=specs.random_workloads())
def test_random_specs_pass(target, call, workload):
    assert complaints(workload, call(evidence, target, workload), target.bounds) == []


@pytest.mark.parametrize("variant", VARIANTS)
def test_wrong_variants_fail(target, call, variant):
    if target.platform == "cuda":
        pytest.skip("the check's own tests hold these variants against a card's bounds")
    workload, wrong = VARIANTS[variant]
    assert complaints(workload, call(evidence, target, workload, **wrong), target.bounds)


@pytest.mark.parametrize("steps_per_call", [1, 3])
def test_an_epoch_in_one_call(target, call, steps_per_call):
    workload = specs.every_layer(specs.MOMENTUM)
    looped = replace(target, steps_per_call=steps_per_call)
    given, read_back, after, loss, readies = call(scenarios.whole_epoch, looped, workload)
    initial, _, expected, expected_loss, _ = scenarios.whole_epoch(Target(), workload)

    np.testing.assert_equal(vars(given), vars(initial))
    np.testing.assert_equal(vars(read_back), vars(initial))
    assert (readies, after.steps_taken) == (1, workload.steps_per_epoch)
    assert loss == pytest.approx(expected_loss, rel=10 * target.bounds.loss)
    for start, ours, theirs in zip(initial.params, after.params, expected.params, strict=True):
        assert ours.dtype == np.float32
        travelled = np.linalg.norm(theirs - start)
        assert np.linalg.norm(ours - theirs) <= target.bounds.sequence * travelled


def test_inputs_and_masks_are_the_plans(target, call):
    workload = specs.every_layer()
    plan, dataset = specs.plan_and_data(workload)
    x, masks = call(scenarios.step_inputs, target, workload, position=2)
    expected_x, expected_masks = inputs(workload, dataset, plan.epoch(0).select(2), range(6))
    assert x.dtype == np.float32
    np.testing.assert_allclose(x, expected_x, rtol=3e-7)
    np.testing.assert_equal(masks, expected_masks)


def test_strided_pointwise_convolutions_pass(target, call):
    workload = specs.strided_pointwise()
    assert complaints(workload, call(evidence, target, workload), target.bounds) == []
