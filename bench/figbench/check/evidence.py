"""The worker's side of the check: take the checked steps and boil down what they did."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from msgspec import Struct

from figbench.backend.interface import Trainer
from figbench.check import bounds
from figbench.check.anchors import anchors
from figbench.check.sketch import sketch
from figbench.plan.plan import Plan
from figbench.plan.schedule import Schedule
from figbench.plan.state import State
from figbench.portable import Array
from figbench.reference.optimizer import Tensor, implied_gradient, update
from figbench.spec.workload import Workload

VALUES_AT_ONCE = 2**15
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


def gather(trainer: Trainer, plan: Plan, with_sequence: bool) -> Evidence:
    initial = plan.initial_state()
    first, late = anchors(plan, initial.params)
    loss, stepped = take(trainer, initial, first.schedule)
    steps = [audit(plan.workload, initial, stepped, loss)]

    # The backend's own optimizer state has the size of real gradients, unlike an invented one.
    worn = State(late.params, stepped.slots, late.steps_taken)
    late_loss, after = take(trainer, worn, late.schedule)
    steps.append(audit(plan.workload, worn, after, late_loss))
    del after

    if not with_sequence or plan.workload.steps_per_epoch < 2:
        return Evidence(steps, None)
    epoch = plan.epoch(0)
    next_loss, apart = take(trainer, stepped, epoch.select(slice(1, 2)))
    del stepped, worn
    mean_loss, together = take(trainer, initial, epoch.select(slice(0, 2)))
    errors = [
        abs(2 * mean_loss - loss - next_loss) / max(loss + next_loss, FLUSHED_TO_ZERO),
        abs(together.steps_taken - apart.steps_taken),
        *_drifts(initial, apart, together),
    ]
    return Evidence(steps, float(np.max(errors)))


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


def _drifts(start: State, end: State, other_end: State) -> Iterator[float]:
    """For the weights and for each slot, the distance between the ends over the way travelled."""

    def distance(these: list[Array], those: list[Array]) -> float:
        pairs = zip(these, those, strict=True)
        return math.hypot(*(np.linalg.norm(sketch(a - b)) for a, b in pairs))

    for a, b, c in zip(*((s.params, *s.slots) for s in (start, end, other_end)), strict=True):
        yield distance(b, c) / max(distance(a, b), FLUSHED_TO_ZERO)
