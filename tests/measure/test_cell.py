from unittest import mock

import pytest

from figbench.cli.text import Plainly
from figbench.errors import Unavailable
from figbench.machine.host import describe_host
from figbench.measure import process, subject
from figbench.measure.cell import Cell
from figbench.measure.limits import require_room_on_host
from figbench.worker.messages import Window
from tests.support import specs
from tests.support.checking import Target, skip_unless_usable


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
