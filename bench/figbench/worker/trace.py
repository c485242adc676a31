"""Writing down what the tuned step really did, step by step."""

import h5py
import numpy as np

from figbench.backend.interface import TunedTrainer
from figbench.plan.plan import Plan
from figbench.worker.assignment import Assignment
from figbench.worker.messages import Done, Trace

FORMAT = 1


def trace(assignment: Assignment, task: Trace) -> Done:
    assignment.announce("compiling")
    dataset, steps = assignment.training_set(task.workload), task.steps
    plan = Plan(task.workload, dataset.labels, task.seed)
    trainer: TunedTrainer = assignment.trainer("tuned", task.workload, dataset, steps_per_call=1)
    trainer.load(plan.initial_state())
    with h5py.File(task.path, "w") as file:
        file.attrs.update(format=FORMAT, workload=plan.workload.name, seed=plan.seed)
        for k in range(steps + 1):
            group = file.create_group(f"steps/{k}")
            for n, param in enumerate(trainer.read().params):
                group[f"params/{n}"] = param
            if k == steps:
                break
            epoch, position = divmod(k, plan.workload.steps_per_epoch)
            if position == 0:
                schedule = plan.epoch(epoch)
            step = schedule.select(position)
            real = np.count_nonzero(step.weights)
            x, masks = trainer.inputs(step)
            group["x"], group["y"] = x[:real], step.labels[:real]
            keep = group.create_group("keep")
            for j, mask in enumerate(masks):
                keep[str(j)] = mask[:real]
            group["loss"] = trainer.run(
                schedule.select(slice(position, position + 1)), lambda: None
            )
            assignment.announce(f"{k + 1} of {steps} steps")
    return Done()
