"""Convolutions' gradients in Winograd's form."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from figbench.backend import winograd
from figbench.reference.layers import conv
from figbench.spec.layers import Conv
from figbench.spec.workload import place
from tests.support import predicting, scenarios, specs
from tests.support.checking import (
    Target,
    complaints,
    evidence,
    framework_process,
    skip_unless_usable,
)
from tests.support.specs import layer

NUMPY = winograd.Arrays(
    np.pad, lambda matrix, terms, axis: np.moveaxis(np.tensordot(matrix, terms, 1), 0, axis)
)


@given(
    side=st.sampled_from([*winograd.POINTS]),
    padding=st.sampled_from(["same", "valid"]),
    shape=st.tuples(st.integers(1, 14), st.integers(1, 14), st.integers(1, 3)),
)
def test_the_tiles_give_the_references_gradients_at_every_size(side, padding, shape):
    assume(padding == "same" or min(shape[:2]) >= side)
    (node,) = place([Conv(2, side, padding=padding)], shape)
    shapes = (2, *shape), node.parameters[0].shape, (2, *node.output_shape)
    x, kernel, dy = map(np.random.default_rng(0).standard_normal, shapes)
    _, backward = conv(x, [kernel, np.zeros(2)], node.layer.window(shape))
    dx, (d_kernel, _) = backward(dy)

    tiling = winograd.Tiling(node, 2, NUMPY)
    points = np.tensordot(tiling.from_kernel, kernel.reshape(side**2, -1, 2), 1)
    dy_tiles = tiling.output_tiles(dy)
    d_points = tiling.input_tiles(x).mT @ dy_tiles
    np.testing.assert_allclose(tiling.input_gradient(dy_tiles @ points.mT), dx, atol=1e-10)
    found = np.tensordot(tiling.from_kernel, d_points, (0, 0)).reshape(kernel.shape)
    np.testing.assert_allclose(found, d_kernel, atol=1e-10)


@pytest.mark.parametrize(
    ("changes", "pays"),
    [
        ({}, True),
        ({"kernel": 5}, True),
        ({"kernel": 4}, False),
        ({"kernel": (3, 5)}, False),
        ({"stride": (1, 2)}, False),
        ({"filters": 15}, False),
        ({"shape": (32, 32, 15)}, False),
        ({"shape": (4, 4, 16), "batch": 4096}, False),
        ({"batch": 1}, False),
        ({"precision": "bf16"}, False),
    ],
    ids=str,
)
def test_it_is_taken_only_where_it_saves_work(changes, pays):
    usual = {"filters": 16, "kernel": 3, "shape": (32, 32, 16), "batch": 64, "precision": "fp32"}
    settings = usual | changes
    shape, batch, precision = map(settings.pop, ("shape", "batch", "precision"))
    (node,) = place([Conv(**settings)], shape)
    assert winograd.pays(node, batch, precision) == pays


@pytest.mark.parametrize(("batch", "at_once"), [(256, 128), (251, 251), (100, 100), (1000, 125)])
def test_small_pictures_are_never_taken_a_few_at_a_time(batch, at_once):
    (node,) = place([Conv(512, 3, padding="same")], (8, 8, 512))
    assert winograd.Tiling(node, batch, NUMPY).pictures_at_once == at_once


@pytest.mark.parametrize("backend", ["torch", "jax", "keras-jax"])
def test_it_passes_the_check_in_parts_with_ragged_tiles_and_ties(backend):
    """Without its mean the background is exactly zero, which a forward pass must keep so."""
    skip_unless_usable(target := Target(backend))
    layers = [
        layer("conv", filters=17, kernel=3),
        layer("relu"),
        layer("conv", filters=60, kernel=3, padding="same", max_norm=0.3),
        layer("relu"),
        layer("conv", filters=18, kernel=5),
        layer("max_pool", size=4),
        layer("flatten"),
        layer("dense", units=10),
    ]
    workload = specs.make(
        layers,
        input={"shape": (45, 45, 3), "subtract_mean": True},
        data={"train": 28, "generator": "figtab"},
        batch=16,
    )
    for node in workload.nodes[2:5:2]:
        assert winograd.pays(node, workload.batch, "fp32")
        assert winograd.Tiling(node, workload.batch, NUMPY).pictures_at_once < workload.batch
    with framework_process(target) as call:
        assert winograd.CHOICE in call(scenarios.choices, target, workload)
        narrow = replace(target, precision="bf16")
        assert winograd.CHOICE not in call(scenarios.choices, narrow, workload)
        assert winograd.CHOICE not in call(predicting.choices, target, workload, workload.batch)
        assert complaints(workload, call(evidence, target, workload), target.bounds) == []
