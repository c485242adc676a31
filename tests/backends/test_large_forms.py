"""The hand-written forms of large layers on a CPU, tried on small ones of every geometry."""

from dataclasses import replace
from unittest import mock

import pytest
from hypothesis import Phase, given, settings

from tests.support import predicting, scenarios, specs
from tests.support.checking import (
    Target,
    complaints,
    evidence,
    framework_process,
    skip_unless_usable,
)

CHOICES = {
    "torch": {"summed-bias-gradient", "onednn-products", "updates-by-blocks", "pool-by-axes"},
    "keras": {"summed-bias-gradient", "xla-dense-gradient"},
}


@pytest.fixture(scope="module", params=CHOICES)
def target(request):
    skip_unless_usable(target := Target(request.param, as_if_large=True))
    return target


@pytest.fixture(scope="module")
def call(target):
    with framework_process(target) as call:
        yield call


def test_they_are_listed_where_layers_are_large_and_not_elsewhere(target, call):
    usual, expected = replace(target, as_if_large=False), CHOICES[target.backend]
    assert expected <= {*call(scenarios.choices, target, specs.every_layer())}
    assert expected <= {*call(scenarios.choices, usual, specs.shortened("cifar1"))}
    assert not expected & {*call(scenarios.choices, usual, specs.every_layer())}


def test_inference_lists_no_form_of_a_gradient_or_an_update(target, call):
    listed = {*call(predicting.choices, target, specs.shortened("cifar1"), 32)}
    assert listed & CHOICES[target.backend] <= {"onednn-products", "pool-by-axes"}


@pytest.mark.parametrize(
    ("workload", "precision"),
    [
        (specs.every_layer(specs.MOMENTUM, outputs=1), "fp32"),
        (specs.every_layer(), "bf16"),
        (specs.pool_ties(), "fp32"),
        (specs.pool_ties(size=4, stride=2, padding="same"), "fp32"),
        (specs.strided_pointwise(), "fp32"),
    ],
    ids=["every-layer", "bf16", "ties", "overlapping-ties", "strided-pointwise"],
)
def test_they_pass(target, call, workload, precision):
    skip_unless_usable(target := replace(target, precision=precision))
    assert complaints(workload, call(evidence, target, workload), target.bounds) == []


@settings(max_examples=8, phases=[Phase.generate])
@given(workload=specs.random_workloads())
def test_they_pass_on_random_specs(target, call, workload):
    assert complaints(workload, call(evidence, target, workload), target.bounds) == []


def _evidence_with_vectors(target, workload, capability):
    with mock.patch("torch.backends.cpu.get_cpu_capability", return_value=capability):
        return scenarios.choices(target, workload), evidence(target, workload)


@pytest.mark.parametrize(
    ("optimizer", "capability", "batch"),
    [
        (specs.ADAM, "AVX2", 6),
        (specs.ADAM, "AVX512", 1),
        (specs.MOMENTUM, "AVX512", 6),
        (specs.PLAIN_SGD, "AVX2", 1),
    ],
    ids=["adam", "adam-batch-1", "momentum", "plain-batch-1"],
)
def test_a_first_layer_of_two_uneven_blocks_passes(target, call, optimizer, capability, batch):
    if target.backend != "torch":
        pytest.skip("only torch updates by blocks")
    dense = [specs.layer("dense", units=1024, max_norm=0.3), specs.layer("dense", units=3)]
    workload = specs.make([specs.layer("flatten"), *dense], (20, 20, 3), optimizer, batch=batch)
    choices, gathered = call(_evidence_with_vectors, target, workload, capability)
    assert ("split-sum" in choices) == (capability == "AVX2")
    assert complaints(workload, gathered, target.bounds) == []
