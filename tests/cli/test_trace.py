import h5py
import numpy as np
import pytest

from figbench.reference.network import inputs, loss_and_gradients
from figbench.spec.load import load
from tests.support.checking import ON_A_CPU, Target, skip_unless_usable
from tests.support.specs import plan_and_data


@pytest.mark.parametrize("backend", ON_A_CPU)
def test_a_trace_holds_what_each_step_saw_and_did(figbench, backend):
    skip_unless_usable(Target(backend))
    options = ("--backend", backend, "--steps", "6", "--seed", "3", "--out", "t.h5")
    figbench("trace", *figbench.workloads("small"), *options)
    workload = load(str(figbench.folder / "small.toml"))
    plan, dataset = plan_and_data(workload, seed=3)

    with h5py.File(figbench.folder / "t.h5") as file:
        assert list(file["steps/6"]) == ["params"]
        params = [[file[f"steps/{k}/params/{n}"][()] for n in range(8)] for k in range(7)]
        np.testing.assert_equal(params[0], plan.initial_state().params)
        for k, count in enumerate([6, 6, 6, 6, 4, 6]):
            traced, step = file[f"steps/{k}"], plan.epoch(k // 5).select(k % 5)
            x, (keep,) = inputs(workload, dataset, step, range(count))
            np.testing.assert_allclose(traced["x"], x, rtol=3e-7)
            np.testing.assert_array_equal(traced["keep/0"], keep, strict=True)
            np.testing.assert_array_equal(traced["y"], dataset.labels[step.indices[:count]])
            loss, _ = loss_and_gradients(workload, dataset, params[k], step)
            assert traced["loss"][()] == pytest.approx(loss, rel=1e-5)
            assert (params[k + 1][0] != params[k][0]).any()


def test_a_failed_trace_leaves_no_file(figbench):
    options = ("--backend", "numpy", "--steps", "1", "--out", "out/t.h5")
    _, err = figbench("trace", *figbench.workloads("small"), *options, status=3)
    assert "crashed" in err  # the NumPy backend has no `inputs`
    assert list((figbench.folder / "out").iterdir()) == []
