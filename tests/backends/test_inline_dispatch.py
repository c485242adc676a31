"""A long step on a CPU runs in the thread that calls it, so that two never hold scratch at once."""

from unittest import mock

import pytest

from tests.support import specs
from tests.support.checking import Target, framework_process, skip_unless_usable
from tests.support.specs import layer


def dispatch(target, long_from):
    """Whether the choice is listed, and whether a call then returns only when it is done."""
    import jax

    from figbench_jax import device

    workload = specs.make([layer("flatten"), layer("dense", units=3)], (8, 8, 1))
    with mock.patch.object(device, "LONG_STEP_SECONDS", long_from):
        choices = target.open(workload).choices
    matrix = jax.block_until_ready(jax.numpy.ones((2048, 2048)))
    return "inline-dispatch" in choices, jax.jit(lambda a: a @ a @ a)(matrix).is_ready()


@pytest.mark.parametrize("backend", ["jax", "keras-jax"])
@pytest.mark.parametrize(("long_from", "inline"), [(0, True), (1, False)])
def test_the_choice_is_listed_when_it_is_in_force(backend, long_from, inline):
    skip_unless_usable(target := Target(backend))
    with framework_process(target) as call:
        assert call(dispatch, target, long_from) == (inline, inline)
