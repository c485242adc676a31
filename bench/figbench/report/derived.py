"""The fields of a result that follow from its workload and its raw repeats."""

from collections.abc import Sequence
from typing import Any

from figbench.backend.interface import Mode, Precision
from figbench.report import summary
from figbench.report.flags import flags
from figbench.report.format import Ceilings, Repeat, Task
from figbench.report.roofline import roofline
from figbench.spec.workload import Workload


def derived(
    repeats: Sequence[Repeat],
    workload: Workload,
    mode: Mode,
    precision: Precision,
    steps: int,
    probes: Sequence[Ceilings],
    task: Task = "training",
) -> dict[str, Any]:
    step, epoch, images = summary.speeds(repeats, workload, steps, task) if repeats else [None] * 3
    return {
        "parameters": workload.parameter_count,
        "steps_per_epoch": workload.steps_per_epoch,
        "flags": flags(repeats) if repeats else [],
        "step_seconds": step,
        "epoch_seconds": epoch,
        "images_per_second": images,
        "spread": summary.spread(summary.values(repeats)),
        "memory": summary.typical_memory(repeats) if repeats else None,
        "energy": summary.energy(repeats, workload, steps, task) if repeats else None,
        "seconds_to_goal": summary.of_all([*map(summary.seconds_to_goal, repeats)]),
        "joules_to_goal": summary.of_all([*map(summary.joules_to_goal, repeats)]),
        "roofline": (
            roofline(workload, mode, precision, steps, step.median, probes)
            if step and task == "training"
            else None
        ),
    }
