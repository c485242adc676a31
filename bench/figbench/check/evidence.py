"""The worker's side of the check: take the checked steps and boil down what they did."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from msgspec import Struct

from figbench.backend.interface import Mode, Trainer
from figbench.check import bounds
from figbench.check.anchors import anchors
from figbench.check.sketch import sketch
from figbench.plan.plan import Plan
from figbench.plan.schedule import Schedule
from figbench.plan.state import State
from figbench.portable import Array
from figbench.reference.optimizer import Tensor, implied_gradient, update
from figbench.spec.workload import Workload

VALUES_AT_ONCE = 2**17
FLUSHED_TO_ZERO = 1e-30


class TensorEvidence(Struct, frozen=True):
    gradient: list[float]
    """A sketch of the gradient that the update implies."""
    rounding: float
    """The L2 error that float32 state leaves in that gradient."""
    update_error: float
    """The worst element's departure from the optimizer's formula, given that gradient."""


class StepEvidence(Struct, frozen=True):
    loss: float
    steps_counted: int
    tensors: list[TensorEvidence]


class Evidence(Struct, frozen=True):
    steps: list[StepEvidence]
    """One for each anchor."""
    sequence_error: float | None
    """How far two steps in one call end from the same two taken apart, if that was tried."""


def checked_workload(workload: Workload, mode: Mode) -> Workload:
    """A stock trainer draws its own masks, which the reference cannot know."""
    return workload.without_dropout() if mode == "stock" else workload


def gather(trainer: Trainer, plan: Plan, with_sequence: bool) -> Evidence:
    """A state can be most of a gigabyte, so no more than two are read out at a time."""
    initial = plan.initial_state()
    first, late = anchors(plan, initial.params)
    loss, stepped = take(trainer, initial, first.schedule)
    steps = [audit(plan.workload, initial, stepped, loss)]
    sequence_error = None
    if with_sequence and plan.workload.steps_per_epoch > 1:
        sequence_error = _sequence_error(trainer, plan.epoch(0), initial, stepped, loss)

    # The backend's own optimizer state has the size of real gradients, unlike an invented one.
    worn = State(late.params, stepped.slots, late.steps_taken)
    del initial, stepped
    loss, after = take(trainer, worn, late.schedule)
    return Evidence([*steps, audit(plan.workload, worn, after, loss)], sequence_error)


def take(trainer: Trainer, state: State, schedule: Schedule) -> tuple[float, State]:
    trainer.load(state)
    return trainer.run(schedule, ready=lambda: None), trainer.read()


def audit(workload: Workload, before: State, after: State, loss: float) -> StepEvidence:
    tensors = [_audit_tensor(workload, n, before, after) for n in range(len(workload.parameters))]
    return StepEvidence(loss, after.steps_taken - before.steps_taken, tensors)


def _audit_tensor(workload: Workload, n: int, before: State, after: State) -> TensorEvidence:
    parameter = workload.parameters[n]
    settings = (workload.optimizer, before.steps_taken, parameter.max_norm)
    # A max-norm ties the values of a column together; otherwise each stands alone.
    rows = parameter.shape[0] if parameter.max_norm else 1
    gradient = np.empty((rows, parameter.size // rows), np.float32)
    width = math.ceil(VALUES_AT_ONCE / rows)
    old, new = (
        [np.reshape(tensors[n], gradient.shape) for tensors in (state.params, *state.slots)]
        for state in (before, after)
    )

    @np.errstate(all="ignore")  # a wrong result may hold anything
    def audit_columns(start: int) -> tuple[float, float]:
        columns = np.s_[:, start : start + width]
        was, now = (Tensor(a[0][columns], [slot[columns] for slot in a[1:]]) for a in (old, new))
        implied, rounded = implied_gradient(*settings, was, now)
        gradient[columns] = implied
        # Without slots the gradient is the update, and there is no formula left to check.
        error = _departure(was, now, update(*settings, was, implied)) if was.slots else 0.0
        return float(np.square(rounded).sum()), error

    with ThreadPoolExecutor(2) as pool:
        squares, errors = np.array(
            list(pool.map(audit_columns, range(0, gradient.shape[1], width)))
        ).T
    share = bounds.ROUNDING if parameter.max_norm else bounds.ONE_ROUNDING
    rounding = share * math.sqrt(squares.sum())
    return TensorEvidence(sketch(gradient).tolist(), rounding, float(errors.max()))


def _departure(was: Tensor, now: Tensor, expected: Tensor) -> float:
    """The largest error of an element as a share of its change, beyond what rounding explains."""
    # The first slot gave the gradient, so it agrees by construction.
    tensors = ((t.value, *t.slots[1:]) for t in (was, now, expected))
    errors = []
    for old, new, right in zip(*tensors, strict=True):
        change = np.abs(right - old)
        # A change that nearly cancels still carries the rounding of a full-sized one.
        scale = change + (np.abs(old) + change.max()) * (bounds.ROUNDING / bounds.UPDATE)
        errors.append((np.abs(new - right) / (scale + FLUSHED_TO_ZERO)).max())
    return float(np.max(errors))


def _sequence_error(
    trainer: Trainer, epoch: Schedule, initial: State, stepped: State, first_loss: float
) -> float:
    def sketches(state: State) -> list[Array]:
        """One for the weights, and one for each slot."""
        return [np.concatenate([*map(sketch, kind)]) for kind in (state.params, *state.slots)]

    def end_of(start: State, steps: slice) -> tuple[float, int, list[Array]]:
        loss, end = take(trainer, start, epoch.select(steps))
        return loss, end.steps_taken, sketches(end)

    second_loss, count_apart, apart = end_of(stepped, slice(1, 2))
    mean_loss, count_together, together = end_of(initial, slice(0, 2))
    both = first_loss + second_loss
    errors = [abs(2 * mean_loss - both) / max(both, 1), abs(count_together - count_apart)]
    for start, one_end, other_end in zip(sketches(initial), apart, together, strict=True):
        travelled = max(float(np.linalg.norm(one_end - start)), FLUSHED_TO_ZERO)
        errors.append(float(np.linalg.norm(one_end - other_end)) / travelled)
    return float(np.max(errors))
