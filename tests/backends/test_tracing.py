import pytest

from figbench.backend.tracing import TraceGuard


def test_a_step_may_be_traced_only_for_a_new_batch_size():
    guard = TraceGuard()
    for sizes in ([6], [6, 4]):
        with guard.running(sizes):
            guard.tracing()
    with pytest.raises(RuntimeError, match="again"), guard.running([4, 6, 6]):
        guard.tracing()
