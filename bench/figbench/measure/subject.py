"""A workload at one batch size, and what all its cells share."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from figbench.check.bounds import Bounds
from figbench.check.expectation import Expectation, expectations
from figbench.check.logits import expected_logits
from figbench.data.dataset import training_set
from figbench.data.stored import Stored
from figbench.measure import reference_cache
from figbench.measure.brought import Brought
from figbench.plan.plan import Plan
from figbench.portable import Array
from figbench.report.format import DataSource, Digests, Goal, Size, Task
from figbench.spec.workload import Workload
from figbench.worker.messages import Window

Expectations = dict[tuple[Workload, str, Bounds], list[Expectation]]
"""The reference's work for one seed, by workload and data, which holds for any device."""


@dataclass
class Subject:
    workload: Workload
    size: Size | None
    seed: int
    window: Window
    known: Expectations = field(default_factory=dict)
    brought: Brought | None = None
    task: Task = "training"
    goal: Goal | None = None
    _logits: dict[int, Array] = field(default_factory=dict, init=False)
    _to_keep_at: dict[tuple[Workload, Bounds], Path] = field(default_factory=dict, init=False)

    @property
    def stored(self) -> Stored | None:
        return self.brought.stored if self.brought else None

    @property
    def origin(self) -> DataSource:
        data = self.workload.data
        return self.brought.origin if self.brought else DataSource(data.generator, True, data.train)

    @property
    def is_soak(self) -> bool:
        return bool(self.window.further_loads)

    @cached_property
    def digests(self) -> Digests:
        dataset = training_set(self.workload, self.stored)
        plan = Plan(self.workload, dataset.labels, self.seed)
        return Digests(self.workload.digest, (self.brought or dataset).digest, plan.digest)

    def expected(self, checked: Workload, bounds: Bounds) -> list[Expectation]:
        """`checked` is the workload, or its form without dropout."""
        if (key := (checked, self.digests.data, bounds)) not in self.known:
            path = reference_cache.path_for(checked, self.digests, self.seed, bounds)
            if not (answers := reference_cache.recall(path)):
                dataset = training_set(checked, self.stored)
                answers = expectations(Plan(checked, dataset.labels, self.seed), dataset, bounds)
                self._to_keep_at[checked, bounds] = path
            self.known[key] = answers
        return self.known[key]

    def keep_expected(self, checked: Workload, bounds: Bounds) -> None:
        """Only after a backend has agreed, so that a host's own fault does not outlive its run."""
        if path := self._to_keep_at.pop((checked, bounds), None):
            reference_cache.remember(path, self.expected(checked, bounds))

    def expected_logits(self, batch: int) -> Array:
        if batch not in self._logits:
            dataset = training_set(self.workload, self.stored)
            plan = Plan(self.workload, dataset.labels, self.seed)
            self._logits[batch] = expected_logits(plan, dataset, batch)
        return self._logits[batch]
