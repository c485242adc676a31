"""No compiling inside a timed window."""

import re

import pytest

from figbench.backend.tracing import TraceGuard
from tests.support import specs
from tests.support.card_forms import run_after_forgetting_the_compiled_step, torch_graph_break
from tests.support.checking import Target, framework_process, skip_unless_usable


def test_a_step_may_be_traced_only_for_a_new_batch_size():
    guard = TraceGuard()
    for sizes in ([6], [6, 4]):
        with guard.running(sizes):
            guard.tracing()
    with pytest.raises(RuntimeError, match="again"), guard.running([4, 6, 6]):
        guard.tracing()


@pytest.mark.parametrize(
    "target",
    [
        Target("torch"),
        Target("jax", mode="stock"),
        Target("keras", mode="stock"),
        Target("keras-jax"),
    ],
    ids=str,
)
def test_compiling_again_is_an_error(target):
    skip_unless_usable(target)
    with framework_process(target) as call:
        said = call(run_after_forgetting_the_compiled_step, target, specs.every_layer())
        assert re.search("traced the step again|fail_on_recompile", said)
        if target.backend == "torch":
            assert call(torch_graph_break, "compiled") == "Unsupported"
            assert "DataDependent" in call(torch_graph_break, "fused")
