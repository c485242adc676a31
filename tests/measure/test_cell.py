from unittest import mock

import pytest

from figbench.cli.text import Plainly
from figbench.errors import Unavailable
from figbench.machine.host import describe_host
from figbench.measure import process, reference_cache, subject
from figbench.measure.cell import Cell
from figbench.measure.limits import require_room_on_host
from figbench.report.conditions import MeasuredPrecision, Rounding
from figbench.worker.messages import Window
from tests.support import specs
from tests.support.checking import Target, evidence, skip_unless_usable


@pytest.fixture(autouse=True)
def _no_reference_is_cached(tmp_path, monkeypatch):
    monkeypatch.setattr(reference_cache, "cache_folder", lambda name: tmp_path)


def checked_by_a_new_run(workload, gathered, seed=0):
    """The failure if any, and how often the reference ran."""
    cell = Cell(subject.Subject(workload, None, seed, Window(1, 1)), Target("jax").launcher)
    exact = Rounding(0.0, "fp32")
    outcome = mock.Mock(evidence=[gathered], logits=None, check_seconds=0)
    outcome.precision = MeasuredPrecision(exact, exact)
    with mock.patch.object(subject, "expectations", wraps=subject.expectations) as reference:
        return cell.check(outcome), reference.call_count


def test_a_second_run_finds_the_reference_cached_and_still_tells_wrong_from_right(tmp_path):
    workload = specs.every_layer()
    right, wrong = (evidence(Target(), workload, seed) for seed in (0, 1))
    assert checked_by_a_new_run(workload, wrong)[0].status == "wrong_result"
    assert not [*tmp_path.iterdir()]
    assert [checked_by_a_new_run(workload, right) for _ in range(2)] == [(None, 1), (None, 0)]
    failure, runs = checked_by_a_new_run(workload, wrong)
    assert (failure.status, runs) == ("wrong_result", 0)

    (stored,) = tmp_path.iterdir()
    written = stored.stat().st_ino
    checked_by_a_new_run(workload, right)
    assert stored.stat().st_ino == written

    stored.write_bytes(stored.read_bytes().replace(b"leeways", b"leewayz"))
    assert checked_by_a_new_run(workload, right) == (None, 1)
    assert checked_by_a_new_run(workload, wrong, seed=1) == (None, 1)
    assert checked_by_a_new_run(specs.every_layer(max_norm=0.2), right)[1] == 1


def test_a_reference_too_large_for_the_host_fails_its_cell_alone():
    skip_unless_usable(target := Target("jax"))
    cell = Cell(subject.Subject(specs.every_layer(), None, 0, Window(1, 1)), target.launcher)
    with mock.patch.object(subject, "expectations", side_effect=MemoryError):
        cell.measure(Plainly())
    result = cell.result()
    assert (result.status, result.step_seconds, result.check) == ("oom", None, None)


def test_a_reference_that_cannot_fit_is_refused_by_arithmetic():
    huge = specs.layer("conv", filters=1, kernel=1024, padding="same")
    workload = specs.make([huge, specs.layer("global_average_pool")], shape=(1024, 1024, 3))
    with pytest.raises(Unavailable, match=r"needs at least 49,152\.\d GiB of the host's memory"):
        require_room_on_host(workload, describe_host())


def test_a_killed_worker_is_oom_only_if_the_kernel_killed_for_memory():
    assert process._death(-9, "", kernel_killed=True).status == "oom"
    assert process._death(-9, "", kernel_killed=False).status == "crashed"
    assert process._death(-11, "", kernel_killed=True).status == "crashed"
