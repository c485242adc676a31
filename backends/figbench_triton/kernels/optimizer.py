"""Updates. A state is (1 + slots, size): the values, and then each of the optimizer's tensors."""

import triton
import triton.language as tl

from figbench.spec import optimizers
from figbench_triton.kernels.reading import block, summed, take_turn, zeros

MAX_NORM_EPSILON = tl.constexpr(optimizers.MAX_NORM_EPSILON)


@triton.jit
def descend(
    where: tl.tensor,
    value: tl.tensor,
    gradient: tl.tensor,
    live: tl.tensor,
    rates: tl.tensor,
    SIZE: tl.constexpr,
    R: tl.constexpr,
) -> None:
    """`value` is what `where` holds now. `rates` has this step's rate and Adam's correction."""
    rate = tl.load(rates)
    if R.adam:
        first = R.first_decay * tl.load(where + SIZE, live, 0.0) + (1 - R.first_decay) * gradient
        second = R.second_decay * tl.load(where + 2 * SIZE, live, 0.0)
        second += (1 - R.second_decay) * gradient * gradient
        tl.store(where + SIZE, first, live)
        tl.store(where + 2 * SIZE, second, live)
        change = -rate * first / (tl.sqrt(second * tl.load(rates + 1)) + R.epsilon)
    else:
        change = -rate * gradient
        if R.first_decay > 0:
            change += R.first_decay * tl.load(where + SIZE, live, 0.0)
            tl.store(where + SIZE, change, live)
    tl.store(where, value + change, live)


@triton.jit
def update(
    state: tl.tensor,
    parts: tl.tensor,
    rates: tl.tensor,
    SIZE: tl.constexpr,
    R: tl.constexpr,
    T: tl.constexpr,
) -> None:
    take_turn(T)
    at = block(0, T.columns)
    gradient, live = summed(parts, at, SIZE, T.span, T), at < SIZE
    descend(state + at, tl.load(state + at, live, 0.0), gradient, live, rates, SIZE, R)


@triton.jit
def _part_of(
    first: tl.tensor, ROWS: tl.constexpr, COLUMNS: tl.constexpr, T: tl.constexpr
) -> tl.tuple:
    row = tl.program_id(1) * T.span + first + tl.arange(0, T.rows)[:, None]
    column = block(0, T.columns)[None, :]
    return row * COLUMNS + column, (row < ROWS) & (column < COLUMNS)


@triton.jit
def _squares(
    kernel: tl.tensor, ROWS: tl.constexpr, COLUMNS: tl.constexpr, T: tl.constexpr
) -> tl.tensor:
    total = zeros(T.rows, T.columns)
    for first in range(0, T.span, T.rows):
        at, live = _part_of(first, ROWS, COLUMNS, T)
        values = tl.load(kernel + at, live, 0.0)
        total += values * values
    return tl.sum(total, 0)


@triton.jit
def column_squares(
    kernel: tl.tensor, parts: tl.tensor, ROWS: tl.constexpr, COLUMNS: tl.constexpr, T: tl.constexpr
) -> None:
    take_turn(T)
    column = block(0, T.columns)
    squares = _squares(kernel, ROWS, COLUMNS, T)
    tl.store(parts + tl.program_id(1) * COLUMNS + column, squares, column < COLUMNS)


@triton.jit
def constrain(
    kernel: tl.tensor,
    parts: tl.tensor,
    LIMIT: tl.constexpr,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    T: tl.constexpr,
) -> None:
    """The max-norm. With more than one part, `column_squares` must have run."""
    take_turn(T)
    if T.parts == 1:
        squares = _squares(kernel, ROWS, COLUMNS, T)
        tl.debug_barrier()  # so that no thread reads what another has already scaled
    else:
        squares = summed(parts, block(0, T.columns), COLUMNS, T.parts, T)
    norm = tl.sqrt(squares)
    scale = tl.minimum(norm, LIMIT) / (MAX_NORM_EPSILON + norm)
    for first in range(0, T.span, T.rows):
        at, live = _part_of(first, ROWS, COLUMNS, T)
        tl.store(kernel + at, tl.load(kernel + at, live, 0.0) * scale[None, :], live)
