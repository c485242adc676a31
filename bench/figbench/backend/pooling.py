"""Max-pooling and its gradient as elementwise operations, for any NumPy-like namespace.

XLA's own gradient is a reduction over windows followed by a scatter, and neither fuses with its
neighbours. These do, and keep one byte an output for the backward pass.
"""

import itertools
import math
from typing import Any

import numpy as np

from figbench.spec.layers import MaxPool, Window
from figbench.spec.workload import Node

MAX_TAPS = 16


def unrolls(window: Window) -> bool:
    """Whether the window is small enough to be written out place by place."""
    return math.prod(window.size) <= MAX_TAPS


def choices(nodes: tuple[Node, ...]) -> tuple[str, ...]:
    """What to list in the report, for a backend that pools this way wherever it can."""
    pools = (n.layer.window(n.input_shape) for n in nodes if isinstance(n.layer, MaxPool))
    return ("pool-by-slices",) if any(map(unrolls, pools)) else ()


def taps(x: Any, window: Window, padding: float, xp: Any) -> list[Any]:
    """For each place of the window in row-major order, what it sees of an NHWC batch."""
    padded = xp.pad(x, [(0, 0), *window.padding, (0, 0)], constant_values=padding)
    (row_step, column_step), (rows, columns) = window.stride, window.output
    return [
        padded[
            :,
            row : row + (rows - 1) * row_step + 1 : row_step,
            column : column + (columns - 1) * column_step + 1 : column_step,
        ]
        for row, column in np.ndindex(window.size)
    ]


def max_pool(x: Any, window: Window, xp: Any) -> tuple[Any, Any]:
    """The maxima of an NHWC batch, and the row-major place in the window of the first of each."""
    top, *others = taps(x, window, -math.inf, xp)
    winner = xp.zeros(top.shape, dtype="int8")
    for place, tap in enumerate(others, start=1):
        winner = xp.where(tap > top, np.int8(place), winner)
        top = xp.maximum(top, tap)
    return top, winner


def max_pool_gradient(dy: Any, winner: Any, shape: tuple[int, ...], window: Window, xp: Any) -> Any:
    """The gradient of an input of the given NHWC shape."""
    # Cut the padded input into tiles the size of the stride. A tile then lies under a few windows,
    # and what it gets from each is a broadcast of `dy` instead of a scatter.
    (row_step, column_step), (height, width) = window.stride, window.size
    down, across = math.ceil(height / row_step), math.ceil(width / column_step)

    (top, _), (left, _) = window.padding
    bottom, right = top + shape[1], left + shape[2]
    rows, columns = math.ceil(bottom / row_step), math.ceil(right / column_step)
    # Padding these two, and not each large term, lets XLA on a CPU make one pass of the sum.
    edges = (down - 1, rows - window.output[0]), (across - 1, columns - window.output[1])
    dy, winner = (xp.pad(each, [(0, 0), *edges, (0, 0)]) for each in (dy, winner))

    def sent(i: int, j: int) -> Any:
        """By the windows that start i tiles above and j to the left."""
        row, column = down - 1 - i, across - 1 - j
        at = np.s_[:, row : row + rows, None, column : column + columns, None]
        # From ranges, since XLA on a CPU would not vectorise the reading of a table.
        row_in = xp.arange(row_step)[:, None, None, None] + i * row_step
        column_in = xp.arange(column_step)[:, None] + j * column_step
        place = xp.where(column_in < width, row_in * width + column_in, -1)
        return xp.where(xp.equal(winner[at], place), dy[at], 0.0)

    tiled = sum(itertools.starmap(sent, np.ndindex(down, across)))
    padded = xp.reshape(tiled, (shape[0], rows * row_step, columns * column_step, shape[3]))
    return padded[:, top:bottom, left:right]
