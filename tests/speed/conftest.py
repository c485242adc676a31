import pytest

from figbench.machine.devices import choose_device
from tests.speed.summary import tables


@pytest.fixture(scope="session")
def device():
    """The first card if there is one. An empty CUDA_VISIBLE_DEVICES chooses the CPU."""
    return choose_device(None).platform


def pytest_terminal_summary(terminalreporter):
    reports = terminalreporter.getreports("passed")
    if races := [race for each in reports for name, race in each.user_properties if name == "race"]:
        terminalreporter.section("beside ordinary loops")
        terminalreporter.write(tables(races))
