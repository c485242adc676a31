"""What a card would run, examined without one."""

import re

import pytest

from tests.support import specs
from tests.support.card_forms import (
    jax_epoch_for_cuda,
    jax_scratch_bytes,
    refusal,
    switch_off_the_compiler,
    torch_step_on_fake_tensors,
    torch_step_records,
)
from tests.support.checking import Target, framework_process, skip_unless_usable

WORKLOADS = pytest.mark.parametrize(
    "workload",
    [specs.every_layer(specs.ADAM), specs.every_layer(specs.MOMENTUM, outputs=1)],
    ids=["adam", "momentum"],
)


def process_for(backend):
    skip_unless_usable(Target(backend))
    with framework_process(Target(backend)) as call:
        yield call


@pytest.fixture(scope="module")
def in_torch():
    yield from process_for("torch")


@pytest.fixture(scope="module")
def in_jax():
    yield from process_for("jax")


@WORKLOADS
@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_the_captured_torch_step_is_replayable(in_torch, workload, precision):
    first, second, moved = in_torch(torch_step_records, workload, precision)
    assert any("convolution_backward" in operator for operator, _ in first)
    assert first == second
    assert not moved
    assert not [op for op, _ in first if re.search("_local_scalar_dense|nonzero|lift_fresh", op)]


@WORKLOADS
def test_the_captured_torch_step_runs_on_tensors_without_values(in_torch, workload):
    assert in_torch(torch_step_on_fake_tensors, workload, read_loss=False) is None
    assert "DataDependent" in in_torch(torch_step_on_fake_tensors, workload, read_loss=True)


@WORKLOADS
@pytest.mark.parametrize(
    ("precision", "raised"), [("fp32", ["HIGHEST"] * 2), ("tf32", []), ("bf16", [])]
)
def test_the_jax_epoch_lowers_for_cuda(in_jax, workload, precision, raised):
    platforms, program = in_jax(jax_epoch_for_cuda, workload, precision)
    assert platforms == ("cuda",)
    assert program.count("stablehlo.while") == 1
    assert not re.search("callback|infeed|outfeed|stablehlo.(case|if)", program)
    products = re.findall(r"stablehlo\.(?:convolution|dot_general).*>", program)
    assert len(products) == 11
    assert all(re.findall(r"HIGH\w*", product) == raised for product in products)
    assert all(product.endswith("bf16>") == (precision == "bf16") for product in products)


def test_jax_counts_the_steps_scratch(in_jax):
    workload = specs.shortened("cifar1")
    first_activations = workload.batch * 32 * 32 * 32 * 4
    assert in_jax(jax_scratch_bytes, workload) > first_activations


@pytest.mark.parametrize("backend", ["torch", "jax", "keras", "keras-jax"])
def test_a_framework_refuses_rather_than_use_the_cpu_or_run_eagerly(backend):
    skip_unless_usable(Target(backend))
    with framework_process(Target(backend)) as call:
        for mode in ("stock", "tuned"):
            on_card = Target(backend, "cuda", mode=mode)
            assert "cannot use this card. Install" in call(refusal, on_card, specs.every_layer())
        call(switch_off_the_compiler, backend)
        assert "sitecustomize" in call(refusal, Target(backend), specs.every_layer())
