"""JAX's forms on a CPU for a grey picture's convolution, and for a batch of one."""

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

JAX = Target("jax")
FORMS = {"grey-convolution-by-slices", "fused-outer-product"}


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


@pytest.fixture(scope="module")
def call():
    skip_unless_usable(JAX)
    with framework_process(JAX) as call:
        yield call


def test_they_are_listed_only_where_they_are_taken(call):
    assert {*call(scenarios.choices, JAX, thin(kernel=5))} >= FORMS
    assert len({*call(scenarios.choices, JAX, thin(kernel=6))} & FORMS) == 1
    assert not {*call(scenarios.choices, JAX, specs.every_layer())} & FORMS


@pytest.mark.parametrize(
    ("conv", "precision"),
    [
        ({"kernel": 5}, "fp32"),
        ({"kernel": (4, 3), "stride": (1, 2), "padding": "same"}, "fp32"),
        ({"kernel": 3}, "bf16"),
    ],
)
def test_they_pass(call, conv, precision):
    target, workload = replace(JAX, precision=precision), thin(**conv)
    assert complaints(workload, call(evidence, target, workload), target.bounds) == []
