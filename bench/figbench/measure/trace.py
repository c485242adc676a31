"""Writing down what the tuned step really did, step by step."""

from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np

from figbench.backend.interface import Trainer
from figbench.plan.plan import Plan

FORMAT = 1


def write_trace(
    trainer: Trainer, plan: Plan, steps: int, path: Path, announce: Callable[[int], None]
) -> None:
    with h5py.File(path, "w") as file:
        file.attrs.update(format=FORMAT, workload=plan.workload.name, seed=plan.seed)
        for k in range(steps + 1):
            group = file.create_group(f"steps/{k}")
            for n, param in enumerate(trainer.read().params):
                group[f"params/{n}"] = param
            if k == steps:
                break
            announce(k)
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
