"""One subject on one backend, in one mode and precision: its repeats, and their result."""

import math
from collections.abc import Iterator, Sequence
from time import perf_counter

from figbench.check.bounds import BOUNDS, Bounds
from figbench.check.evidence import checked_workload
from figbench.check.logits import judge_logits
from figbench.check.verdict import Finding, judge
from figbench.machine.nvml import CardFault
from figbench.machine.watch import Watch
from figbench.measure.label import mislabelled
from figbench.measure.launcher import Launcher, Listener
from figbench.measure.limits import why_too_large
from figbench.measure.process import Launch
from figbench.measure.standby import Standby
from figbench.measure.subject import Subject
from figbench.report import summary
from figbench.report.conditions import MeasuredPrecision
from figbench.report.derived import derived
from figbench.report.format import Ceilings, Check, Repeat, Result, Until, UntilOutcome
from figbench.worker.messages import Checked, Failed, Measure, Measured

DIVERGED = Failed(
    "wrong_result",
    "the checked steps agree with the reference, but the loss of a timed epoch is not a finite "
    "number; in a workload of your own, try a lower optimizer.rate",
)

Key = tuple[str, int, str, str, str]


def key_of(result: Result) -> Key:
    return result.workload, result.batch, result.backend, result.mode, result.precision


class Cell:
    def __init__(self, subject: Subject, launcher: Launcher) -> None:
        self.subject, self.launcher = subject, launcher
        self.repeats: list[Repeat] = []
        self.failure: Failed | None = None
        self.to_retry = False
        self._checked = checked_workload(subject.workload, launcher.mode)
        self._choices: tuple[str, ...] = ()
        self._precision: MeasuredPrecision | None = None
        self._findings: list[list[Finding]] = []
        self._check_seconds = 0.0
        self._earlier_failures: list[str] = []

    @property
    def key(self) -> Key:
        workload, launcher = self.subject.workload, self.launcher
        backend = launcher.installation.name
        return workload.name, workload.batch, backend, launcher.mode, launcher.precision

    @property
    def _bounds(self) -> Bounds:
        return BOUNDS[self.launcher.device.platform, self.launcher.precision]

    def is_due(self, round_: int) -> bool:
        return self.to_retry or (self.failure is None and len(self.repeats) <= round_)

    def restore(self, result: Result) -> None:
        """Carry on from an earlier run. Any failure but a wrong result gets another try."""
        self.repeats = [*result.repeats, *result.repeats_before_failure]
        self._choices, self._precision = result.lowering.choices, result.measured_precision
        self._earlier_failures = list(result.earlier_failures)
        if result.status != "ok":
            self.failure = Failed(result.status, result.reason or "")
            self.to_retry = result.status != "wrong_result"
        if result.check:
            kept = len(self.repeats) if self.to_retry else None
            self._findings, self._check_seconds = result.check.findings[:kept], result.check.seconds

    @property
    def launch(self) -> Launch | None:
        """Of its next worker, if it can have one."""
        if self.launcher.why_unsupported:
            return None
        return self.launcher.launch(self._task, self.subject.stored)

    @property
    def _task(self) -> Measure:
        subject = self.subject
        how = (self.launcher.mode, subject.seed, subject.window, not self.repeats)
        return Measure(subject.workload, *how, subject.task == "inference")

    def measure(self, listener: Listener, standby: Standby | None = None) -> None:
        """Add one checked repeat, or fail. Raises `CardFault`, having failed too."""
        try:
            self._conclude(self._repeat(listener, standby))
        except CardFault as fault:
            self._conclude(Failed("crashed", str(fault)))
            raise

    def _conclude(self, failure: Failed | None) -> None:
        # Only now, so that an interrupted retry leaves the failure in the report.
        if self.failure:
            self._earlier_failures.append(f"{self.failure.status}: {self.failure.reason}")
        self.failure, self.to_retry = failure, False

    def _repeat(self, listener: Listener, standby: Standby | None) -> Failed | None:
        subject, launcher = self.subject, self.launcher
        listener.stage("preparing")
        _ = subject.digests  # fills the data cache outside any worker's time limit
        reason = why_too_large(subject.workload, launcher.mode, launcher.device)
        if reason and subject.task == "training":
            return Failed("oom", reason)
        watch = Watch(launcher.device)
        outcome = launcher.run(self._task, listener, watch, subject.stored, standby)
        if isinstance(outcome, Failed):
            if outcome.status == "oom" and standby and standby.dismiss():
                listener.say("Memory ran out while the next worker waited. Trying again without.")
                return self._repeat(listener, None)
            return outcome
        assert isinstance(outcome, Measured)
        listener.stage("comparing with the reference")
        if failure := self.check(outcome, outcome.losses):
            return failure
        self.repeats.append(
            Repeat(
                outcome.compile_seconds,
                outcome.warmup_seconds,
                outcome.step_seconds,
                outcome.losses,
                watch.memory(outcome.allocator_peak_bytes),
                watch.conditions(sum(outcome.step_seconds) * subject.window.steps),
                outcome.slow_step_seconds,
            )
        )
        return None

    def check(self, outcome: Checked, losses: Sequence[float] = ()) -> Failed | None:
        self._choices, self._precision = outcome.choices, outcome.precision
        started = perf_counter()
        try:
            findings = [*self._judged(outcome)]
        except MemoryError:
            return Failed("oom", "the float64 reference does not fit in the host's memory")
        self._findings.append(findings)
        self._check_seconds += outcome.check_seconds + perf_counter() - started
        if wrong := [finding for finding in findings if not finding.passed]:
            return Failed("wrong_result", "; ".join(map(str, wrong[:2])))
        self.subject.keep_expected(self._checked, self._bounds)
        if not all(map(math.isfinite, losses)):
            return DIVERGED
        return mislabelled(self.launcher.precision, outcome.precision, findings)

    def _judged(self, outcome: Checked) -> Iterator[Finding]:
        bounds = self._bounds
        for evidence in outcome.evidence:
            expected = self.subject.expected(self._checked, bounds)
            yield from judge(self._checked, evidence, expected, bounds)
        if logits := outcome.logits:
            yield judge_logits(logits, self.subject.expected_logits(logits.batch), bounds)

    def result(self, probes: Sequence[Ceilings] = (), until: Until | None = None) -> Result:
        """Once there is a repeat or a failure."""
        subject, launcher, failure = self.subject, self.launcher, self.failure
        workload, steps = subject.workload, subject.window.steps
        repeats = [] if failure else list(self.repeats)
        passed = failure is None or failure.status != "wrong_result"
        without_dropout = self._checked != workload and subject.task == "training"
        check = Check(passed, without_dropout, self._check_seconds, list(self._findings))
        return Result(
            workload=workload.name,
            backend=launcher.installation.name,
            mode=launcher.mode,
            precision=launcher.precision,
            batch=workload.batch,
            size=subject.size,
            seed=subject.seed,
            status=failure.status if failure else "ok",
            reason=failure.reason if failure else None,
            digests=subject.digests,
            data=subject.origin,
            timed_steps=steps,
            soak=subject.is_soak,
            task=subject.task,
            goal=subject.goal,
            until=_outcome(until, repeats) if until and repeats else None,
            measured_precision=self._precision,
            repeats=repeats,
            repeats_before_failure=list(self.repeats) if failure and passed else [],
            earlier_failures=list(self._earlier_failures),
            check=check if self._findings else None,
            lowering=launcher.lowering(self._choices),
            **derived(
                repeats, workload, launcher.mode, launcher.precision, steps, probes, subject.task
            ),
        )


def _outcome(until: Until, repeats: list[Repeat]) -> UntilOutcome | None:
    if summary.settled(summary.values(repeats), until.target):
        return "reached"
    return "budget_spent" if until.spent_seconds >= until.budget_seconds else None
