"""What is timed, and how."""

import math
from collections.abc import Callable, Iterator
from time import perf_counter
from typing import NamedTuple

from figbench.backend.interface import Platform, Trainer
from figbench.plan.plan import Plan
from figbench.plan.schedule import Schedule
from figbench.spec.cost import nominal_step_seconds
from figbench.spec.workload import Workload
from figbench.worker.messages import Window

METHOD = 1
"""Raise it when a change to the warm-up or to what the clock covers may move timings."""
DEFAULT_EPOCHS = 3
CARD_SECONDS = 2.0
WARMUP_SECONDS = 0.5
WARMUP_STEPS = 3
DRAWN_EPOCHS = 16
FURTHER_CHECKS = 5


class Lap(NamedTuple):
    seconds: float
    loss: float
    steps: int


def choose_window(
    workload: Workload,
    platform: Platform,
    epochs: int | None,
    steps: int | None,
    inference: bool = False,
) -> Window:
    if steps is None and epochs is None and platform == "cpu":
        # A forward pass is about a third of a step.
        steps = max(3, math.ceil((3 if inference else 1) / nominal_step_seconds(workload)))
    steps = min(steps or workload.steps_per_epoch, workload.steps_per_epoch)
    if epochs is not None:
        return Window(steps, epochs)
    return Window(steps, DEFAULT_EPOCHS, CARD_SECONDS if platform == "cuda" else 0.0)


def soak_window(usual: Window, seconds: float) -> Window:
    """Two thirds are timed. The rest keeps the device hot between further checks."""
    loads = (seconds / 3 / FURTHER_CHECKS,) * FURTHER_CHECKS
    return Window(usual.steps, 1, seconds * 2 / 3, loads)


def lap(trainer: Trainer, schedule: Schedule) -> Lap:
    """From the schedule being on the device until the device has finished."""
    starts: list[float] = []
    loss = trainer.run(schedule, ready=lambda: starts.append(perf_counter()))
    return Lap(perf_counter() - starts[0], loss, schedule.steps)


def every_batch_size(plan: Plan, window: Window) -> Schedule:
    """The window's first step, and its last if that is short, for which a trainer may compile."""
    epoch = plan.epoch(0)
    short = not epoch.weights[window.steps - 1].all()
    return epoch.select([0, window.steps - 1] if short else [0])


def draw_epochs(plan: Plan, window: Window) -> list[Schedule]:
    """Beforehand, so that a card does not wait for them. A longer window goes round again."""
    count = DRAWN_EPOCHS if window.seconds else min(window.epochs, DRAWN_EPOCHS)
    return [plan.epoch(number).select(list(range(window.steps))) for number in range(count)]


def warm_up(trainer: Trainer, plan: Plan, seconds: float) -> int:
    """Run a few steps, again and again until the time is up, and return how many were taken."""
    schedule = plan.epoch(0).select(slice(WARMUP_STEPS))
    steps, spent = 0, 0.0
    while not steps or spent < seconds:
        steps, spent = steps + schedule.steps, spent + lap(trainer, schedule).seconds
    return steps


def timed_laps(
    trainer: Trainer, schedules: list[Schedule], window: Window, announce: Callable[[int], None]
) -> Iterator[Lap]:
    epoch, spent = 0, 0.0
    while epoch < window.epochs or spent < window.seconds:
        announce(epoch)
        yield (done := lap(trainer, schedules[epoch % len(schedules)]))
        epoch, spent = epoch + 1, spent + done.seconds
