"""Backends from other packages: the smallest that is allowed, and broken ones."""

from dataclasses import replace
from importlib.metadata import EntryPoint, EntryPoints

import pytest

from figbench.backend import registry
from figbench.backend.interface import Backend
from figbench.install.installation import Installation

SMALLEST = Backend(
    revision=1,
    trainers={"tuned": "tests.support.numpy_backend:NumpyTrainer"},
    operations="tests.support.misbehaving:NumpyOperations",
    modules=("numpy",),
    libraries=(),
)
UNINSTALLED = replace(SMALLEST, modules=("no_such_framework",))


@pytest.fixture
def register(monkeypatch):
    def register(target):
        points = EntryPoints([EntryPoint("mine", target, registry.GROUP)])
        monkeypatch.setattr(registry, "_registered", lambda: points)
        monkeypatch.setattr(registry, "package_folders", registry.package_folders.__wrapped__)

    return register


def test_the_smallest_backend_trains(cli, register):
    register(f"{__name__}:SMALLEST")
    assert "ok: tuned mode trains" in cli("doctor", "--backend", "mine", "--device", "cpu")


def test_without_requirements_setup_is_neither_offered_nor_tried(cli, register):
    register(f"{__name__}:UNINSTALLED")
    assert "no_such_framework in figbench's own Python" in Installation("mine").why_unusable
    cli("setup", "mine", "--device", "cpu", status=3)
    assert "figbench setup mine --python PATH" in cli.err


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("no_such_package:BACKEND", "No module named 'no_such_package'"),
        (f"{__name__}:MISSPELT", "no attribute 'MISSPELT'"),
        (__name__, "expected a Backend, got module"),
    ],
)
def test_a_backend_that_does_not_load_is_named(cli, register, target, message):
    register(target)
    cli("run", "--backend", "all", "--device", "cpu", status=3)
    assert f"the mine backend ({target}) does not load" in cli.err
    assert message in cli.err


def test_an_interpreter_in_an_unknown_users_home_is_refused(cli):
    cli("doctor", "--python", "~no-such-user/python", status=2)
    assert "no such user" in cli.err
