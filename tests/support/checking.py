"""The in-run check, on a trainer in this process or in a framework's own."""

import os
import shutil
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from multiprocessing import get_context
from pkgutil import resolve_name
from unittest import mock

import pytest

from figbench.backend import registry, sizes
from figbench.backend.interface import Setup
from figbench.check.bounds import BOUNDS
from figbench.check.evidence import gather
from figbench.check.expectation import expectations
from figbench.check.verdict import judge
from figbench.install.installation import Installation
from figbench.machine.devices import choose_device
from figbench.measure.launcher import Launcher
from figbench.storage import cache_folder
from tests.support.numpy_backend import NumpyTrainer
from tests.support.specs import plan_and_data


@dataclass(frozen=True)
class Target:
    """A way to run a workload. No backend means the NumPy one."""

    backend: str | None = None
    platform: str = "cpu"
    precision: str = "fp32"
    steps_per_call: int = 1
    mode: str = "tuned"
    as_if_large: bool = False
    """Lower every layer in the form that a CPU keeps for large ones."""

    def __str__(self):
        return f"{self.backend}-{self.mode}-{self.platform}-{self.precision}"

    @property
    def interpreted(self):
        return (self.backend, self.platform) == ("triton", "cpu")

    @property
    def bounds(self):
        return BOUNDS[self.platform, self.precision]

    def open(self, workload):
        _, dataset = plan_and_data(workload)
        setup = Setup(workload, dataset, self.platform, self.precision, self.steps_per_call)
        if self.backend is None:
            return NumpyTrainer(setup)
        limits = {"LEAST_VALUES": 0, "LEAST_WEIGHTS": 0} if self.as_if_large else {}
        with mock.patch.dict(vars(sizes), limits):
            return resolve_name(registry.find(self.backend).trainers[self.mode])(setup)

    def operations(self):
        return resolve_name(registry.find(self.backend).operations)(self.platform, self.precision)

    @property
    def launcher(self):
        device = choose_device(self.platform)
        return Launcher(Installation(self.backend), device, self.mode, self.precision, timeout=300)


def evidence(target, workload, seed=0, fault=None, built_as=None):
    """`fault` wraps the trainer; `built_as` is a wrong spec to lower in the right one's place."""
    trainer = target.open(built_as or workload)
    plan, _ = plan_and_data(workload, seed)
    return gather(fault(trainer) if fault else trainer, plan, with_sequence=True)


@cache
def _expected(workload, seed, bounds):
    return expectations(*plan_and_data(workload, seed), bounds)


def findings(workload, gathered, bounds, seed=0):
    return judge(workload, gathered, _expected(workload, seed, bounds), bounds)


def complaints(workload, gathered, bounds, seed=0):
    return [str(found) for found in findings(workload, gathered, bounds, seed) if not found.passed]


ON_A_CPU = [name for name in registry.names() if not registry.find(name).oldest_card]


def skip_unless_usable(target):
    launcher = target.launcher
    if target.interpreted:  # which only `framework_process` can do, and no worker
        launcher.installation.why_not_on = lambda device: None
    if reason := launcher.why_unsupported:
        pytest.skip(reason)
    if (target.backend, target.platform) == ("torch", "cpu") and not shutil.which("c++"):
        pytest.skip("torch.compile needs a C++ compiler")


def _skip_idle_overflow_checks():
    """They take half of the interpreter's time, and assert nothing outside Triton's debug mode."""
    from triton.runtime.interpreter import interpreter_builder as builder

    builder.options = replace(builder.options, sanitize_overflow=False)


@contextmanager
def framework_process(target, interpret=True):
    """Yields a function that calls another in a process with a worker's environment.

    A framework reads its settings once, when it is imported, so no two can share a process.
    """
    environment = target.launcher.environment(cache_folder(f"tested-{target.backend}"))
    if interpret := target.interpreted and interpret:
        environment["TRITON_INTERPRET"] = "1"
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        with mock.patch.dict(os.environ, environment, clear=True):
            pool.submit(int)  # starts it; glibc reads the allocator's settings only then
        if interpret:
            pool.submit(_skip_idle_overflow_checks).result()
        yield lambda function, *args, **kwargs: pool.submit(function, *args, **kwargs).result()
