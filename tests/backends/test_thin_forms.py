"""The forms on a CPU for a grey picture's convolution, and for a batch of one."""

from dataclasses import replace

import pytest

from tests.support import scenarios, specs
from tests.support.checking import (
    Target,
    complaints,
    evidence,
    framework_process,
    skip_unless_usable,
)
from tests.support.specs import layer

FORMS = {
    "jax": {"grey-convolution-by-slices", "fused-outer-product"},
    "keras": {"xla-convolutions"},
}
FORMS["keras-jax"] = FORMS["jax"]


def thin(**conv):
    """Augmentation repeats the pictures' edges, so the pool meets exact ties."""
    layers = [
        layer("srelu"),
        layer("conv", filters=9, **conv),
        layer("srelu"),
        layer("max_pool"),
        layer("flatten"),
        layer("dense", units=7, max_norm=0.3),
        layer("dense", units=3),
    ]
    return specs.make(layers, (21, 30, 1), batch=1, augmentation=specs.EVERY_AUGMENTATION)


@pytest.fixture(scope="module", params=[*map(Target, FORMS)], ids=str)
def target(request):
    skip_unless_usable(request.param)
    return request.param


@pytest.fixture(scope="module")
def call(target):
    with framework_process(target) as call:
        yield call


def test_they_are_listed_only_where_they_are_taken(call, target):
    def taken(workload):
        return {*call(scenarios.choices, target, workload)} & FORMS[target.backend]

    assert taken(thin(kernel=5)) == FORMS[target.backend]
    assert taken(thin(kernel=6)) == FORMS[target.backend] - {"grey-convolution-by-slices"}
    assert not taken(specs.every_layer())


@pytest.mark.parametrize(
    ("conv", "precision"),
    [
        ({"kernel": 5}, "fp32"),
        ({"kernel": (4, 3), "stride": (1, 2), "padding": "same"}, "fp32"),
        ({"kernel": 3}, "bf16"),
    ],
)
def test_they_pass(call, target, conv, precision):
    target, workload = replace(target, precision=precision), thin(**conv)
    assert complaints(workload, call(evidence, target, workload), target.bounds) == []
