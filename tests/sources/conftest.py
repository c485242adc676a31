import json

import numpy as np
import pytest

from figbench.portable import Stream


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("FIGBENCH_CACHE", str(folder))
    return folder / "data"


@pytest.fixture
def inspect(cli):
    return lambda *arguments: json.loads(cli("data", "inspect", *arguments, "--json"))


@pytest.fixture
def refusal(cli):
    def message(*arguments):
        cli("data", "inspect", *arguments, status=2)
        return cli.err

    return message


@pytest.fixture
def sample():
    """Twenty pictures of CIFAR's shape, in the order of their ten classes."""
    pictures = Stream("sample").bits("u1", 20, 32, 32, 3)
    return pictures, np.arange(20) // 2
