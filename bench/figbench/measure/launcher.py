"""Starting one backend's workers on one device."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from figbench.backend import registry
from figbench.backend.interface import Mode, Precision
from figbench.data.stored import Stored
from figbench.install.installation import Installation
from figbench.machine.devices import why_not_precision
from figbench.machine.watch import Watch
from figbench.measure.code_cache import code_cache, usual_folder
from figbench.measure.environment import fixed_settings, recorded, worker_environment
from figbench.measure.process import Launch, Worker, started
from figbench.measure.standby import Standby
from figbench.report.format import Device, Lowering
from figbench.worker.messages import Failed, Job, Measure, Outcome, Task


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
        return (
            self.installation.why_not_on(self.device)
            or self.installation.why_unusable
            or why_not_precision(self.device, self.precision)
        )

    def environment(self, cache: Path) -> dict[str, str]:
        return worker_environment(self.installation.backend, self.device, self.mode, cache)

    def lowering(self, choices: tuple[str, ...]) -> Lowering:
        installation, environment = self.installation, recorded(self.environment(cache=Path()))
        return Lowering(installation.backend.revision, choices, installation.libraries, environment)

    def launch(self, task: Task, data: Stored | None, cache: Path | None = None) -> Launch:
        """Without `cache`, for the one that a worker gets unless another run holds it."""
        backend, imports = self.installation.backend, []
        # Other jobs can fill the pipe, and sending one would wait on an import that hangs.
        if isinstance(task, Measure):
            imports = [backend.predictor if task.inference else backend.trainers[self.mode]]
        environment = self.environment(cache or usual_folder(self.installation.name))
        inherited = [data.descriptor] if data else []
        return Launch(self.installation.python, environment, inherited, [*filter(None, imports)])

    def run(
        self,
        task: Task,
        listener: Listener,
        watch: Watch | None = None,
        data: Stored | None = None,
        standby: Standby | None = None,
    ) -> Outcome:
        if reason := self.why_unsupported:
            return Failed("unsupported", reason)
        with self.working(task, listener, watch, data, standby) as (_, outcome):
            return outcome

    @contextmanager
    def working(
        self,
        task: Task,
        listener: Listener,
        watch: Watch | None = None,
        data: Stored | None = None,
        standby: Standby | None = None,
    ) -> Iterator[tuple[Worker, Outcome]]:
        """The worker, which may take orders, and its first answer."""
        name, start = self.installation.name, standby.started if standby else started
        with code_cache(name, listener.say) as cache:
            settings = fixed_settings(self.installation.backend, self.device, cache.folder)
            how = (self.device.platform, self.precision, settings)
            job = Job(registry.target(name), *how, task, data.descriptor if data else None)
            launch = self.launch(task, data, cache.folder)
            with start(launch, self.timeout, listener.stage) as worker:
                yield worker, worker.ask(job, watch)
            if not worker.failed:
                cache.seal()
