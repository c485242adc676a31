"""What the conformance suite does inside a framework's process."""

import numpy as np

from figbench.check.anchors import Anchor
from figbench.check.evidence import audit, take
from figbench.check.expectation import expect
from figbench.check.verdict import judge_step
from figbench.worker import timing
from figbench.worker.messages import Window
from figbench.worker.precision import measure_precision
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


def kernel_changes(target, workload, positions):
    """The first column's change in each of some steps, all taken from the initial state."""
    plan, _ = plan_and_data(workload)
    trainer, initial = target.open(workload), plan.initial_state()
    ends = (take(trainer, initial, plan.epoch(0).select([k]))[1] for k in positions)
    return [(end.params[0] - initial.params[0])[:, 0] for end in ends]


def steps_after_compiling(target, workload):
    """A worker's first call, then two whole epochs."""
    plan, _ = plan_and_data(workload)
    trainer = target.open(workload)
    trainer.load(plan.initial_state())
    first = timing.every_batch_size(plan, Window(workload.steps_per_epoch, 2))
    for schedule in (first, plan.epoch(0), plan.epoch(1)):
        trainer.run(schedule, lambda: None)
    return trainer.read().steps_taken


def negated_thrice(target, array):
    operations = target.operations()
    operations.prepare()
    tensor = operations.send(operations.stage(array))
    for _ in range(3):
        tensor = operations.negate(tensor)
    operations.wait(tensor)
    return operations.fetch(tensor)


def measured_precision(target):
    operations = target.operations()
    operations.prepare()
    return measure_precision(operations)


def choices(target, workload):
    return target.open(workload).choices
