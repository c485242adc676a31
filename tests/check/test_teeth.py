"""The check fails what is wrong and passes what is healthy, under every set of bounds."""

from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace as replace_in

from figbench.check.bounds import BOUNDS
from figbench.check.sketch import sketch
from figbench.reference import layers
from tests.support import specs
from tests.support.checking import Target, complaints, evidence
from tests.support.faults import VARIANTS, Fault
from tests.support.numpy_backend import EMULATIONS, emulating

NUMPY = Target()
CPU = BOUNDS["cpu", "fp32"]
every_bound = pytest.mark.parametrize("bounds", BOUNDS.values(), ids=["-".join(k) for k in BOUNDS])


@every_bound
@pytest.mark.parametrize("variant", VARIANTS)
def test_wrong_variants_fail_and_the_right_one_passes(variant, bounds):
    workload, wrong = VARIANTS[variant]
    assert complaints(workload, evidence(NUMPY, workload), bounds) == []
    assert complaints(workload, evidence(NUMPY, workload, **wrong), bounds)


def _split_among_ties(x, window, calls):
    taps = list(layers._taps(layers._pad(x, window, -np.inf), window))
    top = np.max(taps, axis=0)
    ties = np.sum([tap == top for tap in taps], axis=0, dtype=x.dtype)
    return top, lambda dy: (layers._scatter((dy * (t == top) / ties for t in taps), x, window), [])


def _relu_passing_zero(x, calls):
    return np.maximum(x, 0), lambda dy: (dy * (x >= 0), [])


@pytest.mark.parametrize(
    ("workload", "name", "wrong"),
    [
        (specs.pool_ties(), "max_pool", _split_among_ties),
        (specs.on_the_kink("relu"), "relu", _relu_passing_zero),
    ],
)
def test_a_wrong_rule_for_ties_fails(workload, name, wrong):
    with mock.patch.object(layers, name, wrong):
        gathered = evidence(NUMPY, workload)
    assert "first step: the gradient" in complaints(workload, gathered, CPU)[0]


@every_bound
@pytest.mark.parametrize("wrong", ["decay", "max_norm"])
def test_the_late_step_shows_what_cifars_first_step_hides(wrong, bounds):
    workload = specs.shortened("cifar1")
    if wrong == "decay":
        built_as = replace_in(workload, optimizer=replace_in(workload.optimizer, decay=0.0))
    else:
        free = [replace_in(x, max_norm=1e3) if x.kind == "dense" else x for x in workload.layers]
        built_as = replace_in(workload, layers=tuple(free))
    found = complaints(workload, evidence(NUMPY, workload, built_as=built_as), bounds)
    assert found
    assert all(complaint.startswith("late step") for complaint in found)


@every_bound
@pytest.mark.parametrize("value", [0.5, np.nan, np.inf])
def test_one_corrupt_weight_in_four_million_fails(value, bounds):
    class Corrupt(Fault):
        def run(self, schedule, ready):
            loss = self.trainer.run(schedule, ready)
            self.read().params[4][1234, 56] = value
            return loss

    workload = specs.shortened("cifar1")
    with np.errstate(all="ignore"):
        gathered = evidence(NUMPY, workload, fault=Corrupt)
    assert "update of layer 8 (dense) kernel" in complaints(workload, gathered, bounds)[0]


def test_a_step_count_that_stands_still_fails():
    class Uncounted(Fault):
        def run(self, schedule, ready):
            count = self.read().steps_taken
            loss = self.trainer.run(schedule, ready)
            self.load(replace(self.read(), steps_taken=count))
            return loss

    workload = specs.every_layer()
    assert "step count" in complaints(workload, evidence(NUMPY, workload, fault=Uncounted), CPU)[0]


@pytest.mark.parametrize("rate", [1e-5, 1e-8])
def test_rounding_cannot_excuse_an_update_that_was_never_made(rate):
    class Frozen(Fault):
        def run(self, schedule, ready):
            before = self.read()
            loss = self.trainer.run(schedule, ready)
            after = self.read()
            self.load(replace(after, params=[before.params[0], *after.params[1:]]))
            return loss

    workload = specs.every_layer({"type": "sgd", "rate": rate}, max_norm=None)
    assert "first step" in complaints(workload, evidence(NUMPY, workload, fault=Frozen), CPU)[0]


def test_an_all_zero_gradient_fails():
    dead = [specs.layer("flatten"), specs.layer("dense", units=3)]
    workload = specs.make([*dead, specs.layer("dropout", rate=0.999999)])
    assert "proves nothing" in complaints(workload, evidence(NUMPY, workload), CPU)[0]


@pytest.mark.parametrize("emulation", EMULATIONS)
@pytest.mark.parametrize("name", ["figtab3", "cifar2", "catsdogs1"])
def test_an_emulated_card_passes_though_tf32_fails_a_cpus_bounds(name, emulation):
    workload = specs.shortened(name)
    with emulating(emulation):
        gathered = evidence(NUMPY, workload)
    precision = EMULATIONS[emulation][0]
    assert complaints(workload, gathered, BOUNDS["cuda", precision]) == []
    if precision == "tf32":
        assert complaints(workload, gathered, CPU)


@settings(max_examples=60)
@given(specs.random_workloads(), st.sampled_from(list(EMULATIONS)))
def test_an_emulated_card_passes_on_random_specs(workload, emulation):
    with emulating(emulation):
        gathered = evidence(NUMPY, workload)
    assert complaints(workload, gathered, BOUNDS["cuda", EMULATIONS[emulation][0]]) == []


@pytest.mark.parametrize("shape", [(7,), (4093,), (5000,), (3, 3, 64, 64), (8192, 512)])
def test_a_sketch_keeps_lengths_and_misses_no_element(shape):
    rng = np.random.default_rng(0)
    tensor = rng.standard_normal(shape)
    assert np.linalg.norm(sketch(tensor)) == pytest.approx(np.linalg.norm(tensor), rel=0.05)
    for position in (0, tensor.size // 2, tensor.size - 1):
        spike = np.zeros(shape)
        spike.flat[position] = 3
        assert np.linalg.norm(sketch(spike)) == 3
