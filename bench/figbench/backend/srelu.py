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


def srelu_gradients(x: Any, params: Any, dy: Any, xp: Any, by_halves: bool = False) -> Any:
    """The gradient of the input, and a tuple of the four parameters'. The first axis is the batch.

    `by_halves` is for XLA on a CPU, whose sums over a leading axis are several times slower.
    """
    over_batch = _sum_by_halves if by_halves else lambda terms: xp.sum(terms, 0)
    t_left, a_left, t_right, a_right = params
    u = x - t_left
    past_right = u - xp.abs(t_right)
    on_left = xp.where(u > 0, 0.0, dy)
    on_right = xp.where(past_right > 0, dy, 0.0)
    dx = xp.where(u > 0, dy, a_left * dy) + (a_right - 1) * on_right
    through_right = (1 - a_right) * over_batch(on_right)
    return dx, (
        (1 - a_left) * over_batch(on_left) + through_right,
        over_batch(on_left * u),
        xp.sign(t_right) * through_right,
        over_batch(on_right * past_right),
    )


def _sum_by_halves(terms: Any) -> Any:
    half, odd = divmod(terms.shape[0], 2)
    if not half:
        return terms[0]
    total = _sum_by_halves(terms[:half] + terms[half : 2 * half])
    return total + terms[-1] if odd else total
