"""That each backend computes at the precision it is given, and rightly at bf16."""

from dataclasses import replace

import numpy as np
import pytest

from figbench.backend import registry
from figbench.check.bounds import BOUNDS
from figbench.check.evidence import checked_workload
from figbench.spec.load import BUILT_IN
from tests.support import scenarios, specs
from tests.support.checking import Target, complaints, evidence, skip_unless_usable

TARGETS = [
    *(Target(name) for name in registry.names()),
    *(pytest.param(Target(name, "cuda"), marks=pytest.mark.card) for name in registry.names()),
]
pytestmark = pytest.mark.parametrize("target", TARGETS, ids=str, indirect=True, scope="module")


@pytest.mark.parametrize("precision", ["fp32", "tf32", "bf16"])
def test_the_probe_finds_the_precision_that_was_set(target, call, precision):
    if (target.platform, precision) == ("cpu", "tf32"):
        precision, target = "fp32", replace(target, precision="tf32")  # which the harness refuses
    else:
        skip_unless_usable(target := replace(target, precision=precision))
    measured = call(scenarios.measured_precision, target)
    assert (measured.matrix_product.precision, measured.convolution.precision) == (precision,) * 2


def test_the_copy_probe_really_rewrites_its_tensor(target, call):
    array = np.arange(1000, dtype=np.float32)
    np.testing.assert_array_equal(call(scenarios.negated_thrice, target, array), -array)


@pytest.mark.parametrize(
    ("mode", "steps_per_call", "workload"),
    [
        ("stock", 1, specs.every_layer(specs.MOMENTUM, outputs=1)),
        ("tuned", 3, specs.every_layer()),
        ("tuned", 1, specs.shortened("cifar2")),
    ],
    ids=["stock", "as-on-a-card", "cifar2"],
)
def test_bf16_passes_its_bounds_and_is_not_fp32(target, call, mode, steps_per_call, workload):
    target = replace(target, precision="bf16", mode=mode, steps_per_call=steps_per_call)
    skip_unless_usable(target)
    if target.interpreted and workload.name in BUILT_IN:
        workload = specs.shrunk(workload.name)
    workload = checked_workload(workload, mode)
    gathered = call(evidence, target, workload)
    assert complaints(workload, gathered, target.bounds) == []
    assert complaints(workload, gathered, BOUNDS["cpu", "fp32"])
