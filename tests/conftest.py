import csv
import itertools
import os
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from figbench.cli.app import main
from figbench.errors import Unavailable
from figbench.machine.devices import choose_device
from figbench.report.format import Report
from tests.support import fake_driver
from tests.support.reports import save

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


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs figbench in this process, in an empty folder. Reports as arguments are saved first."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    numbers = itertools.count()

    def run(*arguments, status=0):
        words = [
            save(Path(f"given-{next(numbers)}.json"), each) if isinstance(each, Report) else each
            for each in arguments
        ]
        monkeypatch.setattr(sys, "argv", ["figbench", *map(str, words)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        assert stop.value.code == status, out + err
        run.err = err
        return out

    run.records = lambda *arguments, **keywords: [
        *csv.DictReader(run(*arguments, "--format", "csv", **keywords).splitlines())
    ]
    return run
