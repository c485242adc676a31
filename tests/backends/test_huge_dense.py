"""JAX's form on a CPU for a dense kernel that is too large for the caches."""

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


def with_units(units):
    layers = [layer("srelu"), layer("flatten"), layer("dense", units=units), layer("srelu")]
    return specs.make([*layers, layer("dense", units=3)], (64, 64, 1))


@pytest.mark.parametrize("backend", ["jax", "keras-jax"])
def test_it_is_taken_from_its_size_up_and_passes(backend):
    skip_unless_usable(target := Target(backend))
    huge = with_units(2**23 // 64**2)
    with framework_process(target) as call:
        assert "dense-as-convolution" in call(scenarios.choices, target, huge)
        assert "dense-as-convolution" not in call(scenarios.choices, target, with_units(2047))
        assert complaints(huge, call(evidence, target, huge), target.bounds) == []
