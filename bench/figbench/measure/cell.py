"""One workload on one backend at one precision: its repeats, and the result that they add up to."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import PackageNotFoundError, version
from time import perf_counter

from figbench.backend import registry
from figbench.backend.interface import Precision
from figbench.check.bounds import BOUNDS, Bounds
from figbench.check.expectation import Expectation, expectations
from figbench.check.verdict import Finding, judge
from figbench.data.dataset import training_set
from figbench.measure.devices import why_not_precision
from figbench.measure.environment import recorded, worker_environment
from figbench.measure.memory import MemoryWatch
from figbench.measure.messages import Failed, Job, Measure, Measured, Window
from figbench.measure.process import run_job
from figbench.plan.plan import Plan
from figbench.report.format import Check, DataSource, Device, Digests, Lowering, Repeat, Result
from figbench.report.summary import speeds, typical_memory
from figbench.spec.workload import Workload

_DIVERGED = (
    "the checked steps agree with the reference, but the loss of a timed epoch is not a finite "
    "number; in a workload of your own, try a lower optimizer.rate"
)


@dataclass
class Subject:
    """A workload with a seed, and what all its cells share."""

    workload: Workload
    seed: int
    window: Window
    _expected: dict[Bounds, list[Expectation]] = field(default_factory=dict)

    @cached_property
    def digests(self) -> Digests:
        dataset = training_set(self.workload)
        plan = Plan(self.workload, dataset.labels, self.seed)
        return Digests(self.workload.digest, dataset.digest, plan.digest)

    def expected(self, bounds: Bounds) -> list[Expectation]:
        if bounds not in self._expected:
            dataset = training_set(self.workload)
            plan = Plan(self.workload, dataset.labels, self.seed)
            self._expected[bounds] = expectations(plan, dataset, bounds)
        return self._expected[bounds]


class Cell:
    def __init__(
        self, subject: Subject, backend: str, precision: Precision, device: Device
    ) -> None:
        self.subject, self.backend, self.precision = subject, backend, precision
        self.repeats: list[Repeat] = []
        self.failure: Failed | None = None
        self._device = device
        self._environment = worker_environment(registry.find(backend), device)
        self._choices: tuple[str, ...] = ()
        self._findings: list[list[Finding]] = []
        self._check_seconds = 0.0

    def measure(self, timeout: float, on_stage: Callable[[str], None]) -> None:
        """Add one checked repeat, or fail."""
        subject, platform = self.subject, self._device.platform
        on_stage("preparing")
        _ = subject.digests  # fills the data cache outside any worker's time limit
        if reason := why_unsupported(self.backend, self._device, self.precision):
            self.failure = Failed("unsupported", reason)
            return
        task = Measure(subject.window, check_sequence=not self.repeats)
        job = Job(self.backend, subject.workload, platform, self.precision, subject.seed, task)
        watch = MemoryWatch(self._device)
        outcome = run_job(job, self._environment, timeout, on_stage, watch.sample)
        if isinstance(outcome, Failed):
            self.failure = outcome
            return
        assert isinstance(outcome, Measured)
        self._choices = outcome.choices
        self._check(outcome)
        memory = watch.result(outcome.allocator_peak_bytes)
        self.repeats.append(
            Repeat(
                outcome.compile_seconds,
                outcome.warmup_seconds,
                outcome.step_seconds,
                outcome.losses,
                memory,
            )
        )

    def _check(self, outcome: Measured) -> None:
        started = perf_counter()
        bounds = BOUNDS[self._device.platform, self.precision]
        try:
            expected = self.subject.expected(bounds)
        except MemoryError:
            self.failure = Failed("oom", "the float64 reference does not fit in the host's memory")
            return
        findings = judge(self.subject.workload, outcome.evidence, expected, bounds)
        self._findings.append(findings)
        self._check_seconds += outcome.check_seconds + perf_counter() - started
        if wrong := [finding for finding in findings if not finding.passed]:
            self.failure = Failed("wrong_result", "; ".join(map(str, wrong[:2])))
        elif not all(map(math.isfinite, outcome.losses)):
            self.failure = Failed("wrong_result", _DIVERGED)

    def result(self) -> Result:
        """Once there is a repeat or a failure."""
        subject, workload, failure = self.subject, self.subject.workload, self.failure
        repeats = [] if failure else self.repeats
        step, epoch, images = (
            speeds(repeats, workload, subject.window.steps) if repeats else (None, None, None)
        )
        wrong = failure is not None and failure.status == "wrong_result"
        backend = registry.find(self.backend)
        return Result(
            workload=workload.name,
            backend=self.backend,
            mode="tuned",
            precision=self.precision,
            batch=workload.batch,
            parameters=workload.parameter_count,
            seed=subject.seed,
            status=failure.status if failure else "ok",
            reason=failure.reason if failure else None,
            digests=subject.digests,
            data=DataSource(workload.data.generator, generated=True, count=workload.data.train),
            steps_per_epoch=workload.steps_per_epoch,
            timed_steps=subject.window.steps,
            step_seconds=step,
            epoch_seconds=epoch,
            images_per_second=images,
            memory=typical_memory(repeats) if repeats else None,
            repeats=list(repeats),
            check=Check(not wrong, self._check_seconds, self._findings) if self._findings else None,
            lowering=Lowering(
                backend.revision,
                self._choices,
                _versions(("numpy", *backend.libraries)),
                recorded(self._environment),
            ),
        )


def why_unsupported(backend: str, device: Device, precision: Precision) -> str | None:
    """What can be told without starting a worker."""
    return registry.why_not_installed(backend) or why_not_precision(device, precision)


def _versions(distributions: tuple[str, ...]) -> dict[str, str]:
    versions = {}
    for name in distributions:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions
