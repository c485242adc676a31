"""A workload at one batch size, and what all its cells share."""

from dataclasses import dataclass, field
from functools import cached_property

from figbench.check.bounds import Bounds
from figbench.check.expectation import Expectation, expectations
from figbench.data.dataset import training_set
from figbench.plan.plan import Plan
from figbench.report.format import Digests, Size
from figbench.spec.workload import Workload
from figbench.worker.messages import Window

Expectations = dict[tuple[Workload, Bounds], list[Expectation]]
"""The reference's work for one seed, which holds for any device."""


@dataclass
class Subject:
    workload: Workload
    size: Size | None
    seed: int
    window: Window
    known: Expectations = field(default_factory=dict)

    @property
    def is_soak(self) -> bool:
        return bool(self.window.further_loads)

    @cached_property
    def digests(self) -> Digests:
        dataset = training_set(self.workload)
        plan = Plan(self.workload, dataset.labels, self.seed)
        return Digests(self.workload.digest, dataset.digest, plan.digest)

    def expected(self, checked: Workload, bounds: Bounds) -> list[Expectation]:
        """`checked` is the workload, or its form without dropout."""
        if (checked, bounds) not in self.known:
            dataset = training_set(checked)
            plan = Plan(checked, dataset.labels, self.seed)
            self.known[checked, bounds] = expectations(plan, dataset, bounds)
        return self.known[checked, bounds]
