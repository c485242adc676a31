"""Training, epoch by epoch as the parent asks, through the step that `run` times."""

import gc
import math
from time import perf_counter
from typing import NoReturn

from figbench.backend.interface import Trainer
from figbench.check.evidence import checked_workload, gather
from figbench.check.logits import gather_logits
from figbench.plan.plan import Plan
from figbench.plan.state import State
from figbench.spec.cost import nominal_step_seconds
from figbench.worker import timing
from figbench.worker.assignment import Assignment
from figbench.worker.inference import logits_of, scoring_batch
from figbench.worker.measuring import forget_setup
from figbench.worker.messages import (
    Checked,
    Done,
    Epoch,
    Read,
    Snapshot,
    Tensor,
    Train,
    Trained,
    Window,
)
from figbench.worker.precision import measure_precision

STRETCH_SECONDS = 2
"""A CPU's epoch is taken in stretches of about this long, to show progress between them."""


def train(assignment: Assignment, task: Train) -> NoReturn:
    workload, platform = task.workload, assignment.job.platform
    steps = workload.steps_per_epoch
    steps_per_call = steps if platform == "cuda" else 1
    dataset, scored = assignment.training_set(workload), [each.array for each in task.scored]
    plan = Plan(workload, dataset.labels, task.seed)

    assignment.announce("compiling and checking")
    started, checked = perf_counter(), checked_workload(workload, task.mode)
    trainer: Trainer = assignment.trainer(task.mode, checked, dataset, steps_per_call)
    evidence = gather(trainer, Plan(checked, dataset.labels, task.check_seed), with_sequence=True)
    if checked != workload:
        del trainer  # so that the device never holds both
        gc.collect()
        trainer = assignment.trainer(task.mode, workload, dataset, steps_per_call)
    trainer.load(plan.initial_state())
    timing.lap(trainer, timing.every_batch_size(plan, Window(steps, epochs=1)))
    allocator_peak_bytes = trainer.allocator_peak_bytes()  # before the predictor has any
    trainer.load(plan.initial_state())
    batch = scoring_batch(workload, platform, workload.data.train)
    predictor = assignment.predictor(task.mode, workload, dataset.offset, batch)
    logits = gather_logits(
        predictor, Plan(workload, dataset.labels, task.check_seed), dataset, batch
    )
    precision = measure_precision(assignment.operations())
    del dataset
    forget_setup()
    assignment.send(
        Checked(trainer.choices, [evidence], logits, 0, precision, perf_counter() - started)
    )

    stretch = math.ceil(STRETCH_SECONDS / nominal_step_seconds(workload))
    stretch = steps if platform == "cuda" else stretch
    state: State | None = None
    while True:
        match order := assignment.next_order():
            case Snapshot():
                trainer.load(order.state)
                assignment.send(Done())
            case Epoch(number):
                schedule, laps, state = plan.epoch(number), [], None
                for start in range(0, steps, stretch):
                    assignment.announce(f"step {start:,} of {steps:,}")
                    laps.append(timing.lap(trainer, schedule.select(slice(start, start + stretch))))
                assignment.announce("scoring")
                predictor.load((state := trainer.read()).params)
                trained = Trained(
                    seconds=sum(lap.seconds for lap in laps),
                    loss=sum(lap.loss * lap.steps for lap in laps) / steps,
                    logits=[Tensor.of(logits_of(predictor, each, batch)) for each in scored],
                    allocator_peak_bytes=allocator_peak_bytes,
                )
                assignment.send(trained)
            case Read(with_slots):
                assert state
                slots = state.slots if with_slots else []
                assignment.send(Snapshot.of(State(state.params, slots, state.steps_taken)))
