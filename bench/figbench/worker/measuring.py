"""One repeat: compile, warm up, time, and gather the evidence for the check."""

import ctypes
import gc
import platform
from time import perf_counter

from figbench.backend.interface import Trainer
from figbench.check.evidence import checked_workload, gather
from figbench.plan.plan import Plan
from figbench.spec.workload import Workload
from figbench.worker import timing
from figbench.worker.assignment import Assignment
from figbench.worker.messages import Failed, Measure, Measured, Window
from figbench.worker.precision import measure_precision


def measure(assignment: Assignment, task: Measure) -> Measured | Failed:
    # On a card one call is one timed epoch. XLA's CPU convolutions are far slower in a loop.
    steps_per_call = task.window.steps if assignment.job.platform == "cuda" else 1

    def lower(workload: Workload) -> tuple[Trainer, Plan, float]:
        """Also when it began. The data is not kept, since that would count as the trainer's."""
        dataset = assignment.training_set(workload)
        started = perf_counter()
        trainer = assignment.trainer(task.mode, workload, dataset, steps_per_call)
        return trainer, Plan(workload, dataset.labels, task.seed), started

    assignment.announce("compiling")
    trainer, plan, started = lower(task.workload)
    trainer.load(initial := plan.initial_state())
    timing.lap(trainer, timing.every_batch_size(plan, task.window))
    compile_seconds = perf_counter() - started

    assignment.announce("warming up")
    schedules = timing.draw_epochs(plan, task.window)
    started = perf_counter()
    timing.warm_up(trainer, plan, timing.WARMUP_SECONDS)
    # That took as many steps as fit. Start again, so that every process times the same ones.
    trainer.load(initial)
    del initial
    # A first step may copy the loaded state, and the heap would keep that room.
    settling_steps = timing.lap(trainer, schedules[0].select([0])).steps
    forget_setup()
    settling_steps += timing.warm_up(trainer, plan, seconds=0)
    warmup_seconds = perf_counter() - started

    assignment.mark_window(opening=True)
    laps = list(
        timing.timed_laps(
            trainer, schedules, task.window, lambda n: assignment.announce(f"epoch {n + 1}")
        )
    )
    assignment.mark_window(opening=False)
    # Before the check adds to the peak.
    allocator_peak_bytes, choices = trainer.allocator_peak_bytes(), trainer.choices

    assignment.announce("checking")
    started = perf_counter()
    asked, taken = sum(lap.steps for lap in laps), trainer.read().steps_taken - settling_steps
    if taken != asked:
        return Failed("wrong_result", f"{asked} steps were timed, but {taken} were taken")
    if (checked := checked_workload(task.workload, task.mode)) != task.workload:
        del trainer  # so that the device never holds both
        gc.unfreeze()
        gc.collect()
        trainer, plan, _ = lower(checked)
    evidence = [gather(trainer, plan, task.check_sequence)]
    for seconds in task.window.further_loads:
        assignment.announce("checking again")
        trainer.load(plan.initial_state())
        load = Window(task.window.steps, epochs=1, seconds=seconds)
        started += sum(lap.seconds for lap in timing.timed_laps(trainer, schedules, load, _quietly))
        evidence.append(gather(trainer, plan, with_sequence=False))
    precision = measure_precision(assignment.operations())
    return Measured(
        compile_seconds=compile_seconds,
        warmup_seconds=warmup_seconds,
        step_seconds=[lap.seconds / lap.steps for lap in laps],
        losses=[lap.loss for lap in laps],
        allocator_peak_bytes=allocator_peak_bytes,
        choices=choices,
        evidence=evidence,
        logits=None,
        check_seconds=perf_counter() - started,
        precision=precision,
    )


def _quietly(epoch: int) -> None:
    pass


def forget_setup() -> None:
    """Keep what set-up left behind out of the memory figure and the garbage collector's work."""
    gc.collect()
    gc.freeze()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
