"""The spec's optimizers as plain formulas, which Inductor fuses with whatever made a gradient."""

from typing import Any

import torch
from torch import Tensor

from figbench.spec.optimizers import MAX_NORM_EPSILON, Adam, Optimizer
from figbench_torch.layers import keras_view


def rates_after(settings: Optimizer, steps_taken: Any) -> tuple[Any, Any]:
    """The next step's rate, and the correction of Adam's second moment.

    Count in float64, because in float32 Adam's 1 - beta^t loses most of its digits.
    """
    if isinstance(settings, Adam):
        first, second = (1 - beta ** (steps_taken + 1) for beta in (settings.beta1, settings.beta2))
        return settings.rate / first, 1 / second
    return settings.rate_at(steps_taken), 1 + 0 * steps_taken


def descend(
    settings: Optimizer, rates: Tensor, held: list[Tensor], gradient: Tensor, limit: float | None
) -> None:
    """`held` is a parameter and its slots, all changed in place."""
    (value, *slots), gradient = map(keras_view, held), keras_view(gradient)
    if isinstance(settings, Adam):
        first = slots[0].mul_(settings.beta1).add_(gradient * (1 - settings.beta1))
        second = slots[1].mul_(settings.beta2).add_(gradient.square() * (1 - settings.beta2))
        change = -rates[0] * first / ((second * rates[1]).sqrt() + settings.epsilon)
    elif slots:
        change = slots[0].mul_(settings.momentum).sub_(rates[0] * gradient)
    else:
        change = -rates[0] * gradient
    value.add_(change)
    if limit is not None:
        limit_norm(value, value.square().sum(0), limit)


def limit_norm(kernel: Tensor, squares: Tensor, limit: float) -> None:
    norm = torch.sqrt(squares)
    kernel.mul_(norm.clamp(max=limit) / (MAX_NORM_EPSILON + norm))
