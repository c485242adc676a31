"""One tensor's update, and the way back from an update to its gradient."""

from typing import NamedTuple

import numpy as np

from figbench.portable import Array
from figbench.spec.optimizers import MAX_NORM_EPSILON, Adam, Optimizer


class Tensor(NamedTuple):
    """A parameter with its optimizer state."""

    value: Array
    slots: list[Array]


def update(
    optimizer: Optimizer, steps_taken: int, max_norm: float | None, before: Tensor, gradient: Array
) -> Tensor:
    if isinstance(optimizer, Adam):
        beta1, beta2, t = optimizer.beta1, optimizer.beta2, steps_taken + 1
        first = beta1 * before.slots[0] + (1 - beta1) * gradient
        second = beta2 * before.slots[1] + (1 - beta2) * gradient * gradient
        root = np.sqrt(second * (1 / (1 - beta2**t)))
        change = (-optimizer.rate / (1 - beta1**t)) * first / (root + optimizer.epsilon)
        slots = [first, second]
    else:
        change = -optimizer.rate_at(steps_taken) * gradient
        slots = []
        if optimizer.momentum:
            change = optimizer.momentum * before.slots[0] + change
            slots = [change]
    return Tensor(constrain(before.value + change, max_norm), slots)


def constrain(value: Array, max_norm: float | None) -> Array:
    if max_norm is None:
        return value
    norm = np.sqrt((value * value).sum(axis=0, dtype=np.float64)).astype(value.dtype)
    constrained: Array = value * (np.minimum(norm, max_norm) / (MAX_NORM_EPSILON + norm))
    return constrained


def implied_gradient(
    optimizer: Optimizer, steps_taken: int, max_norm: float | None, before: Tensor, after: Tensor
) -> tuple[Array, Array]:
    """The gradient that explains an update, and the magnitudes that were rounded on the way.

    Plain SGD keeps no state, so where its max-norm binds only the part of the gradient that
    survived the constraint can be recovered.
    """
    if isinstance(optimizer, Adam):
        kept, now, scale = optimizer.beta1 * before.slots[0], after.slots[0], 1 - optimizer.beta1
    elif optimizer.momentum:
        kept, now = optimizer.momentum * before.slots[0], after.slots[0]
        scale = -optimizer.rate_at(steps_taken)
    else:
        kept, now = constrain(before.value, max_norm), after.value
        scale = -optimizer.rate_at(steps_taken)
    return (now - kept) * (1 / scale), kept * (1 / scale)
