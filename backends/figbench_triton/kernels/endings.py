"""The layers that ride on another's kernel: activations, the 2x2 pool and dropout, both ways."""

import triton
import triton.language as tl

from figbench.plan import masks
from figbench_triton.kernels.optimizer import descend
from figbench_triton.kernels.reading import block, take_turn, unravel, zeros

MULTIPLIERS = tl.constexpr(masks.MULTIPLIERS)


@triton.jit
def finish(z: tl.tensor, at: tl.tensor, live: tl.tensor, outlet: tl.tuple, E: tl.constexpr) -> None:
    """From a source's output to its stage's, where there is no pool."""
    emit(activate(z, at, live, outlet, E), at, live, outlet, E)


@triton.jit
def activate(
    z: tl.tensor, at: tl.tensor, live: tl.tensor, outlet: tl.tuple, E: tl.constexpr
) -> tl.tensor:
    if E.relu:
        z = tl.where(z <= 0, 0.0, z)  # this way round, a NaN stays one
    if E.srelu:
        if E.trains:
            tl.store(outlet.unactivated + at, z, live)
        t_left, a_left, t_right, a_right = _srelu_params(outlet, at % E.features, live, E)
        u = z - t_left
        past_right = u - tl.abs(t_right)
        bend = tl.where(past_right > 0, (a_right - 1) * past_right, 0.0)
        z = t_left + tl.where(u > 0, u, a_left * u) + bend
    return z


@triton.jit
def pooled_pixel(window: tl.tensor, place: tl.tensor, E: tl.constexpr) -> tl.tensor:
    """The pixel at one of the four places of a pool's window."""
    sample, row, column = unravel(window, E.height // 2, E.width // 2)
    return (sample * E.height + 2 * row + place // 2) * E.width + 2 * column + place % 2


@triton.jit
def pool(
    y: tl.tensor, at: tl.tensor, live: tl.tensor, outlet: tl.tuple, E: tl.constexpr
) -> tl.tensor:
    """`y` is (windows, 4, channels)."""
    top = tl.max(y, 1)
    if E.trains:
        first = tl.min(tl.where(y == top[:, None, :], tl.arange(0, 4)[None, :, None], 3), 1)
        tl.store(outlet.winner + at, first.to(tl.int8), live)
    return top


@triton.jit
def emit(y: tl.tensor, at: tl.tensor, live: tl.tensor, outlet: tl.tuple, E: tl.constexpr) -> None:
    tl.store(outlet.data + at, _dropped(y, at, outlet, E), live)


@triton.jit
def send_back(
    dy: tl.tensor, at: tl.tensor, live: tl.tensor, outlet: tl.tuple, E: tl.constexpr
) -> None:
    """From the gradient of a stage's output to its source's, but for `srelu_backward`."""
    if E.relu:  # what was dropped is zero too, so the mask need not be hashed again
        dy = tl.where(tl.load(outlet.data + at, live, 0.0).to(tl.float32) > 0, dy, 0.0)
        dy *= E.keep_scale
    else:
        dy = _dropped(dy, at, outlet, E)
    if E.pooled:
        winner = tl.load(outlet.winner + at, live, 0)
        for place in tl.static_range(4):
            there = pooled_pixel(at // E.channels, place, E) * E.channels + at % E.channels
            tl.store(outlet.gradient + there, tl.where(winner == place, dy, 0.0), live)
    else:
        tl.store(outlet.gradient + at, dy, live)


@triton.jit
def srelu_backward(
    outlet: tl.tuple,
    rates: tl.tensor,
    BATCH: tl.constexpr,
    E: tl.constexpr,
    R: tl.constexpr,
    T: tl.constexpr,
) -> None:
    """A program has a few features of the whole batch, so it also updates their parameters."""
    take_turn(T)
    feature = block(0, T.columns)
    real = feature < E.features
    t_left, a_left, t_right, a_right = _srelu_params(outlet, feature, real, E)
    left = zeros(T.rows, T.columns)
    right, left_moment, right_moment = left, left, left
    for first in range(0, BATCH, T.rows):
        sample = first + tl.arange(0, T.rows)[:, None]
        at, live = sample * E.features + feature[None, :], (sample < BATCH) & real[None, :]
        dy = tl.load(outlet.gradient + at, live, 0.0).to(tl.float32)
        u = tl.load(outlet.unactivated + at, live, 0.0).to(tl.float32) - t_left[None, :]
        past_right = u - tl.abs(t_right)[None, :]
        on_left, on_right = tl.where(u > 0, 0.0, dy), tl.where(past_right > 0, dy, 0.0)
        dz = tl.where(u > 0, dy, a_left[None, :] * dy) + (a_right[None, :] - 1) * on_right
        tl.store(outlet.gradient + at, dz, live)
        left, left_moment = left + on_left, left_moment + on_left * u
        right, right_moment = right + on_right, right_moment + on_right * past_right
    through_right = (1 - a_right) * tl.sum(right, 0)
    sign = tl.where(t_right > 0, 1.0, tl.where(t_right < 0, -1.0, 0.0))
    params = t_left, a_left, t_right, a_right
    gradients = (
        (1 - a_left) * tl.sum(left, 0) + through_right,
        tl.sum(left_moment, 0),
        sign * through_right,
        tl.sum(right_moment, 0),
    )
    tl.debug_barrier()  # several threads read each parameter, and one overwrites it
    for n in tl.static_range(4):
        where = outlet.srelu + n * E.features + feature
        descend(where, params[n], gradients[n], real, rates, 4 * E.features, R)


@triton.jit
def _srelu_params(
    outlet: tl.tuple, feature: tl.tensor, live: tl.tensor, E: tl.constexpr
) -> tl.tuple:
    first = outlet.srelu + feature
    return (
        tl.load(first, live, 0.0),
        tl.load(first + E.features, live, 0.0),
        tl.load(first + 2 * E.features, live, 0.0),
        tl.load(first + 3 * E.features, live, 0.0),
    )


@triton.jit
def _dropped(values: tl.tensor, at: tl.tensor, outlet: tl.tuple, E: tl.constexpr) -> tl.tensor:
    """With the mask of `figbench.plan.masks.keep_mask`."""
    if E.drop_below > 0:
        x = _times(at ^ tl.load(outlet.key), MULTIPLIERS[0]) ^ tl.load(outlet.key + 1)
        for n in tl.static_range(1, 4):
            x = _times(x ^ (x >> 15), MULTIPLIERS[n])
        values = tl.where(x >= E.drop_below, values * E.keep_scale, 0.0)
    return values


@triton.jit
def _times(x: tl.tensor, MULTIPLIER: tl.constexpr) -> tl.tensor:
    return ((x.to(tl.uint32) * MULTIPLIER) & 0x7FFFFFFF).to(tl.int32)
