"""Stock mode of every registered backend that has one."""

import numpy as np
import pytest
from hypothesis import Phase, given, settings

from figbench.backend import registry
from figbench.spec.load import BUILT_IN
from tests.support import scenarios, specs
from tests.support.checking import Target, complaints, evidence

TARGETS = [
    *(Target(name, mode="stock") for name in registry.names()),
    *(
        pytest.param(Target(name, "cuda", "tf32", mode="stock"), marks=pytest.mark.card)
        for name in registry.names()
    ),
]
pytestmark = pytest.mark.parametrize("target", TARGETS, ids=str, indirect=True, scope="module")


def complaints_of(target, call, workload):
    checked = workload.without_dropout()
    return complaints(checked, call(evidence, target, checked), target.bounds)


@pytest.mark.parametrize("name", BUILT_IN[2::2])
def test_built_in_workloads_pass(target, call, name):
    assert complaints_of(target, call, specs.shortened(name)) == []


@pytest.mark.parametrize(
    "workload",
    [
        specs.every_layer(specs.ADAM),
        specs.every_layer(specs.MOMENTUM, outputs=1),
        specs.pool_ties(),
        specs.strided_pointwise(),
        specs.make([specs.layer("flatten"), specs.layer("dense", units=3)], batch=20),
    ],
    ids=["adam", "momentum-binary", "pool-ties", "strided-pointwise", "a-short-second-step"],
)
def test_awkward_specs_pass(target, call, workload):
    assert complaints_of(target, call, workload) == []


@settings(max_examples=4, phases=[Phase.generate])
@given(workload=specs.random_workloads())
def test_random_specs_pass(target, call, workload):
    assert complaints_of(target, call, workload) == []


def test_the_timed_step_has_the_dropout_that_the_check_turns_off(target, call):
    """With one picture a batch, a dropped input leaves its row of the kernel as it was."""
    layers = [specs.layer("flatten"), specs.layer("dropout", rate=0.25)]
    workload = specs.make(
        [*layers, specs.layer("dense", units=2)], (40, 40, 3), specs.PLAIN_SGD, batch=1
    )
    first, again, second = call(scenarios.kernel_changes, target, workload, positions=[0, 0, 1])
    (undropped,) = call(scenarios.kernel_changes, target, workload.without_dropout(), [0])

    np.testing.assert_array_equal(first != 0, again != 0)
    seen = np.abs(undropped) > 0.05 * np.abs(undropped).max()
    assert np.mean(first[seen] == 0) == pytest.approx(0.25, abs=0.03)
    assert np.mean((first[seen] == 0) & (second[seen] == 0)) == pytest.approx(0.25**2, abs=0.03)


def test_tracing_again_is_not_needed_for_an_epoch_with_a_short_batch(target, call):
    workload = specs.every_layer()
    assert call(scenarios.steps_after_compiling, target, workload) == 2 + 2 * 5
