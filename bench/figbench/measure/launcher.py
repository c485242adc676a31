"""Starting one backend's workers on one device."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from figbench.backend import registry
from figbench.backend.interface import Mode, Precision
from figbench.install.installation import Installation
from figbench.machine.devices import why_not_precision
from figbench.machine.watch import Watch
from figbench.measure.environment import fixed_settings, recorded, worker_environment
from figbench.measure.process import run_job
from figbench.report.format import Device, Lowering
from figbench.storage import cache_folder
from figbench.worker.messages import COMPILING, Failed, Job, Outcome, Task


class Listener(Protocol):
    def stage(self, name: str) -> None: ...

    def say(self, line: str) -> None: ...


@dataclass(frozen=True)
class Launcher:
    installation: Installation
    device: Device
    mode: Mode
    precision: Precision
    timeout: float

    @property
    def why_unsupported(self) -> str | None:
        """What can be told without starting a worker."""
        if self.mode not in self.installation.backend.trainers:
            return f"The {self.installation.name} backend has no {self.mode} mode."
        return self.installation.why_unusable or why_not_precision(self.device, self.precision)

    def lowering(self, choices: tuple[str, ...]) -> Lowering:
        installation, environment = self.installation, recorded(self.environment(self.cache))
        return Lowering(installation.backend.revision, choices, installation.libraries, environment)

    @property
    def cache(self) -> Path:
        return cache_folder(f"compiled-{self.installation.name}")

    def environment(self, cache: Path) -> dict[str, str]:
        return worker_environment(self.installation.backend, self.device, self.mode, cache)

    def run(self, task: Task, listener: Listener, watch: Watch | None = None) -> Outcome:
        if reason := self.why_unsupported:
            return Failed("unsupported", reason)
        cache = self.cache
        could_be_damaged = any(cache.glob("*"))
        outcome, stage = self._attempt(task, cache, listener, watch)
        if not (could_be_damaged and stage == COMPILING and _crashed(outcome)):
            return outcome
        assert isinstance(outcome, Failed)
        listener.say(f"Trying again without the cached code, after a crash: {outcome.reason}")
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as empty:
            outcome, _ = self._attempt(task, Path(empty), listener, watch)
        if not _crashed(outcome):
            listener.say(f"That worked, so {cache} was damaged or full. It has been emptied.")
            shutil.rmtree(cache, ignore_errors=True)
        return outcome

    def _attempt(
        self, task: Task, cache: Path, listener: Listener, watch: Watch | None
    ) -> tuple[Outcome, str | None]:
        """Also the last stage that the worker reached."""
        installation, reached = self.installation, None

        def on_stage(name: str) -> None:
            nonlocal reached
            listener.stage(reached := name)

        settings = fixed_settings(installation.backend, self.device, cache)
        target = registry.target(installation.name)
        job = Job(target, self.device.platform, self.precision, settings, task)
        environment = self.environment(cache)
        outcome = run_job(job, installation.python, environment, self.timeout, on_stage, watch)
        return outcome, reached


def _crashed(outcome: Outcome) -> bool:
    return isinstance(outcome, Failed) and outcome.status == "crashed"
