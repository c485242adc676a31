import os

import pytest
from hypothesis import HealthCheck, settings

from figbench.errors import Unavailable
from figbench.machine.devices import choose_device
from tests.support import fake_driver

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _folders_apart_from_the_users(tmp_path_factory):
    os.environ.setdefault("FIGBENCH_CACHE", str(tmp_path_factory.mktemp("cache")))
    os.environ["FIGBENCH_ENVIRONMENTS"] = str(tmp_path_factory.mktemp("environments"))


@pytest.fixture(scope="session")
def driver(tmp_path_factory):
    return fake_driver.build(tmp_path_factory.mktemp("driver"))


def pytest_collection_modifyitems(items):
    try:
        choose_device("cuda:0")
    except Unavailable:
        for item in items:
            if item.get_closest_marker("card"):
                item.add_marker(pytest.mark.skip(reason="needs a card"))
