"""What the conformance suite does inside a framework's process."""

import numpy as np

from figbench.check.anchors import Anchor
from figbench.check.evidence import audit
from figbench.check.expectation import expect
from figbench.check.verdict import judge_step
from tests.support.specs import plan_and_data


def own_trajectory(target, workload, epochs):
    """Findings for every step of a few epochs, each anchored at the backend's own state."""
    plan, dataset = plan_and_data(workload)
    trainer = target.open(workload)
    trainer.load(plan.initial_state())
    findings = []
    for epoch, position in np.ndindex(epochs, workload.steps_per_epoch):
        schedule = plan.epoch(epoch).select(slice(position, position + 1))
        before = trainer.read()
        loss = trainer.run(schedule, lambda: None)
        anchor = Anchor(f"step {before.steps_taken}", before.params, before.steps_taken, schedule)
        expected = expect(workload, dataset, anchor, target.bounds)
        step = audit(workload, before, trainer.read(), loss)
        findings += judge_step(workload, step, expected, target.bounds)
    return findings


def whole_epoch(target, workload):
    """The state given, as read back, and after an epoch; its loss; and how often it was ready."""
    plan, _ = plan_and_data(workload)
    trainer = target.open(workload)
    given = plan.initial_state()
    trainer.load(given)
    read_back, readies = trainer.read(), []
    loss = trainer.run(plan.epoch(0), lambda: readies.append(True))
    return given, read_back, trainer.read(), loss, len(readies)


def step_inputs(target, workload, position):
    plan, _ = plan_and_data(workload)
    return target.open(workload).inputs(plan.epoch(0).select(position))
