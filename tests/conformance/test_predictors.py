"""What `train`, `evaluate` and inference need of every registered backend."""

from dataclasses import replace

import numpy as np
import pytest

from figbench.backend import registry
from figbench.check.logits import expected_logits, judge_logits
from figbench.reference import inference
from tests.support import predicting, specs
from tests.support.checking import Target, skip_unless_usable

NAMES = [name for name in registry.names() if registry.find(name).predictor]
TARGETS = [
    *map(Target, NAMES),
    *(pytest.param(Target(name, "cuda", "tf32"), marks=pytest.mark.card) for name in NAMES),
]
pytestmark = pytest.mark.parametrize("target", TARGETS, ids=str, indirect=True, scope="module")


@pytest.mark.parametrize(
    ("changes", "workload", "batch"),
    [
        ({}, specs.every_layer(), 5),
        ({"mode": "stock"}, specs.every_layer(outputs=1), 1),
        ({"mode": "stock"}, specs.on_the_kink("relu"), 6),
        ({"precision": "bf16"}, specs.every_layer(), 5),
    ],
    ids=["tuned", "stock, one logit", "less the mean", "bf16"],
)
def test_the_forward_pass_agrees_with_the_reference(target, call, changes, workload, batch):
    skip_unless_usable(target := replace(target, **changes))
    found = call(predicting.checked_logits, target, workload, batch)
    expected = expected_logits(*specs.plan_and_data(workload), batch)
    assert judge_logits(found, expected, target.bounds).passed
    assert not judge_logits(
        found, expected + 0.2 * max(0.1, np.abs(expected).max()), target.bounds
    ).passed


def test_the_native_model_has_the_weights(target, call, shipped):
    if not shipped:
        pytest.skip("only a plug-in knows how its native model is called")
    workload = specs.every_layer()
    plan, dataset = specs.plan_and_data(workload)
    params, pictures = plan.initial_state().params, dataset.pictures[:4]
    found = call(
        predicting.native_logits, target.backend, workload, params, pictures / np.float32(255)
    )
    expected = inference.logits(workload, params, dataset.offset, pictures)
    np.testing.assert_allclose(
        found, expected, atol=target.bounds.gradient * np.abs(expected).max()
    )


@pytest.mark.parametrize("mode", ["tuned", "stock"])
def test_the_state_is_all_that_training_needs_to_go_on(target, call, mode):
    if target.platform == "cuda":
        pytest.skip("a card may add in any order")
    skip_unless_usable(target := replace(target, mode=mode))
    workload = specs.every_layer()
    whole, resumed = (call(predicting.after_two_epochs, target, workload, each) for each in (0, 1))
    np.testing.assert_equal(resumed, whole)
