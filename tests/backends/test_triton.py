"""The triton backend without a card: interpreted, and compiled for one. Its maths on ordinary
specs is the conformance suite's to test."""

import math
from dataclasses import replace

import numpy as np
import pytest

from figbench.check.bounds import BOUNDS
from tests.support import kernels, specs
from tests.support.card_forms import refusal
from tests.support.checking import (
    Target,
    complaints,
    evidence,
    framework_process,
    skip_unless_usable,
)
from tests.support.specs import layer

TARGET = Target("triton")
MOST_SHARED_BYTES = 99 * 1024  # of compute capability 8.6, the least among supported cards

WORKLOADS = {
    "every-layer": specs.every_layer(),
    # Odd sides, so that the fused pool leaves a row and a column unseen.
    "fused-pools": specs.make(
        [
            layer("conv", filters=18, kernel=3),
            layer("srelu"),
            layer("max_pool"),
            layer("conv", filters=3, kernel=2, padding="same"),
            layer("relu"),
            layer("max_pool"),
            layer("dropout", rate=0.2),
            layer("flatten"),
            layer("dense", units=1),
        ],
        shape=(13, 15, 2),
    ),
    "shared-sums": specs.make(
        [
            layer("conv", filters=5, kernel=3, padding="same", max_norm=0.2),
            layer("flatten"),
            layer("dense", units=20, max_norm=0.5),
            layer("srelu"),
            layer("dense", units=3),
        ],
        shape=(14, 16, 3),
        optimizer=specs.MOMENTUM,
    ),
    "wide": specs.make(
        [
            layer("flatten"),
            layer("dense", units=140),
            layer("srelu"),
            layer("dropout", rate=0.1),
            layer("dense", units=270),
        ],
        shape=(3, 3, 2),
        optimizer=specs.PLAIN_SGD,
        batch=70,
        data={"train": 100},
    ),
}
MOST_TILES = 10
MANY_TILES = specs.make(
    [
        layer("conv", filters=40, kernel=2),
        layer("srelu"),
        layer("max_pool"),
        layer("conv", filters=8, kernel=2, padding="same"),
        layer("max_pool", size=3, stride=2),
        layer("flatten"),
        layer("dense", units=70),
        layer("relu"),
        layer("dense", units=3),
    ],
    shape=(11, 11, 2),
)
EACH = pytest.mark.parametrize("workload", WORKLOADS.values(), ids=WORKLOADS)


@pytest.fixture(scope="module")
def call():
    skip_unless_usable(TARGET)
    with framework_process(TARGET) as call:
        yield call


@pytest.fixture(scope="module")
def compiling():
    skip_unless_usable(TARGET)
    with framework_process(TARGET, interpret=False) as call:
        yield call


def test_these_workloads_reach_every_kernel(call):
    reached = {
        name for each in WORKLOADS.values() for name in call(kernels.kernels_of, TARGET, each)
    }
    assert reached == {
        *("next_row", "loss", "forward", "forward*", "gather_parts", "input_gradient"),
        *("kernel_gradient", "kernel_gradient*", "update", "dense_backward", "srelu_backward"),
        *("column_squares*", "constrain", "constrain*"),
        *("max_pool", "max_pool_backward", "average", "average_backward"),
    }


@EACH
def test_they_pass(call, workload):
    assert complaints(workload, call(evidence, TARGET, workload), BOUNDS["cpu", "fp32"]) == []


@pytest.mark.parametrize("platform", ["cpu", pytest.param("cuda", marks=pytest.mark.card)])
@pytest.mark.parametrize("nth", range(1, MOST_TILES))
def test_every_tile_that_a_card_may_choose_passes(platform, nth):
    precision = "tf32" if platform == "cuda" else "fp32"
    skip_unless_usable(target := replace(TARGET, platform=platform, precision=precision))
    with framework_process(target) as call:
        gathered = call(kernels.evidence_with_tiles, target, MANY_TILES, nth)
    assert complaints(MANY_TILES, gathered, target.bounds) == []


def test_the_fastest_tile_that_fits_is_kept_for_that_card_and_work(compiling, tmp_path):
    trials = [
        ("H100", "conv", [3, 1, 2]),
        ("H100", "conv", [1, 3, 2]),
        ("H100", "dense", [1, 3, 2]),
        ("A10", "conv", [3, None, 2]),
    ]
    assert compiling(kernels.tiles_chosen, tmp_path, trials) == [(1, 3), (1, 0), (0, 3), (2, 3)]


@pytest.mark.card
@pytest.mark.parametrize("precision", ["fp32", "tf32", "bf16"])
def test_they_pass_on_a_card(precision):
    skip_unless_usable(target := replace(TARGET, platform="cuda", precision=precision))
    with framework_process(target) as call:
        for workload in WORKLOADS.values():
            assert complaints(workload, call(evidence, target, workload), target.bounds) == []


@EACH
def test_kernels_stay_in_bounds_and_their_programs_apart(call, workload):
    assert call(kernels.memory_faults, TARGET, workload) == []


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (kernels.shorten_a_tensor, "next_row goes out of bounds"),
        (kernels.launch_twice_over, "forward has a race between programs"),
    ],
)
def test_such_faults_are_found(call, spoil, fault):
    assert call(kernels.memory_faults, TARGET, specs.every_layer(), spoil) == [fault]


@EACH
def test_side_streams_may_run_early_or_late(call, workload):
    np.testing.assert_equal(*call(kernels.with_asides_early_and_late, TARGET, workload))


def test_a_nan_reaches_the_loss_and_does_not_outlive_its_state(call):
    loss, again, fresh = call(kernels.after_diverging, TARGET, WORKLOADS["fused-pools"])
    assert math.isnan(loss)
    np.testing.assert_equal(again, fresh)


@pytest.mark.parametrize(
    ("workload", "precision", "capability"),
    [
        (specs.shortened("cifar2"), "tf32", 90),
        (specs.shortened("figtab3"), "bf16", 86),
        (specs.every_layer(outputs=1), "fp32", 80),
    ],
    ids=["cifar2", "figtab3", "every-layer"],
)
def test_kernels_compile_for_cards(compiling, workload, precision, capability):
    built = compiling(kernels.built, workload, precision, capability)
    assert max(each["shared_bytes"] for each in built) <= MOST_SHARED_BYTES
    products = [each for each in built if each["kernel"] in ("forward", "kernel_gradient")]
    assert {each["matrix_units"] for each in products} == {precision != "fp32"}


def test_it_runs_neither_compiled_on_a_cpu_nor_interpreted_on_a_card(call, compiling):
    workload = specs.every_layer()
    assert "needs an NVIDIA card" in compiling(refusal, TARGET, workload)
    assert "interprets Triton" in call(refusal, replace(TARGET, platform="cuda"), workload)
