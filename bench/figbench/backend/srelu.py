"""SReLU and its gradient for any array namespace.

Automatic differentiation would keep several masks and partial results the size of the
activations. This gradient needs only the layer's input.
"""

from typing import Any


def srelu(x: Any, params: Any, xp: Any) -> Any:
    t_left, a_left, t_right, a_right = params
    u = x - t_left
    past_right = u - xp.abs(t_right)
    bend = xp.where(past_right > 0, (a_right - 1) * past_right, 0.0)
    return t_left + xp.where(u > 0, u, a_left * u) + bend


def srelu_gradients(x: Any, params: Any, dy: Any, xp: Any) -> tuple[Any, tuple[Any, ...]]:
    """The gradients of the input and of the four parameters. The first axis is the batch."""
    t_left, a_left, t_right, a_right = params
    u = x - t_left
    past_right = u - xp.abs(t_right)
    on_left = xp.where(u > 0, 0.0, dy)
    on_right = xp.where(past_right > 0, dy, 0.0)
    dx = xp.where(u > 0, dy, a_left * dy) + (a_right - 1) * on_right
    through_right = (1 - a_right) * xp.sum(on_right, 0)
    return dx, (
        (1 - a_left) * xp.sum(on_left, 0) + through_right,
        xp.sum(on_left * u, 0),
        xp.sign(t_right) * through_right,
        xp.sum(on_right * past_right, 0),
    )
