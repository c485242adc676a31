from unittest import mock

from figbench.measure import cell
from figbench.measure.devices import choose_device
from figbench.measure.messages import Window
from tests.support import specs
from tests.support.checking import Target, skip_unless_usable


def test_a_reference_too_large_for_the_host_fails_its_cell_alone():
    skip_unless_usable(Target("jax"))
    subject = cell.Subject(specs.every_layer(), seed=0, window=Window(steps=1, epochs=1))
    one = cell.Cell(subject, "jax", "fp32", choose_device("cpu"))
    with mock.patch.object(cell, "expectations", side_effect=MemoryError):
        one.measure(timeout=300, on_stage=lambda name: None)
    result = one.result()
    assert (result.status, result.step_seconds, result.check) == ("oom", None, None)
