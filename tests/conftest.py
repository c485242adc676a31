import os

import pytest
from hypothesis import HealthCheck, settings

from figbench.errors import Unavailable
from figbench.measure.devices import choose_device

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _cache_apart_from_the_users(tmp_path_factory):
    os.environ.setdefault("FIGBENCH_CACHE", str(tmp_path_factory.mktemp("cache")))


def pytest_collection_modifyitems(items):
    try:
        choose_device("cuda:0")
    except Unavailable:
        for item in items:
            if item.get_closest_marker("card"):
                item.add_marker(pytest.mark.skip(reason="needs a card"))
