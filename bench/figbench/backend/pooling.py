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


def max_pool(x: Any, window: Window, xp: Any) -> tuple[Any, Any]:
    """The maxima of an NHWC batch, and the row-major place in the window of the first of each."""
    padded = xp.pad(x, [(0, 0), *window.padding, (0, 0)], constant_values=-math.inf)
    (row_step, column_step), (rows, columns) = window.stride, window.output
    top, *others = (
        padded[
            :,
            row : row + (rows - 1) * row_step + 1 : row_step,
            column : column + (columns - 1) * column_step + 1 : column_step,
        ]
        for row, column in np.ndindex(window.size)
    )
    winner = xp.zeros(top.shape, dtype="int8")
    for place, tap in enumerate(others, start=1):
        winner = xp.where(tap > top, np.int8(place), winner)
        top = xp.maximum(top, tap)
    return top, winner


def max_pool_gradient(dy: Any, winner: Any, shape: tuple[int, ...], window: Window, xp: Any) -> Any:
    """The gradient of an input of the given NHWC shape."""
    # Cut the padded input into tiles the size of the stride. A window then covers a few whole
    # tiles, and what it sends to each is a broadcast of `dy` instead of a scatter.
    (row_step, column_step), (height, width) = window.stride, window.size
    down, across = math.ceil(height / row_step), math.ceil(width / column_step)
    places = np.full((down * row_step, across * column_step), -1, np.int8)
    places[:height, :width] = np.arange(height * width).reshape(height, width)
    tiles = places.reshape(down, row_step, 1, across, column_step, 1)
    dy, winner = dy[:, :, None, :, None], winner[:, :, None, :, None]
    tiled: Any = sum(
        xp.pad(
            xp.where(winner == tiles[i, :, :, j], dy, 0.0),
            [(0, 0), (i, down - 1 - i), (0, 0), (j, across - 1 - j), (0, 0), (0, 0)],
        )
        for i, j in itertools.product(range(down), range(across))
    )
    rows, columns = tiled.shape[1] * row_step, tiled.shape[3] * column_step
    (top, _), (left, _) = window.padding
    bottom, right = top + shape[1], left + shape[2]
    unseen = [(0, 0), (0, max(0, bottom - rows)), (0, max(0, right - columns)), (0, 0)]
    return xp.pad(xp.reshape(tiled, (shape[0], rows, columns, shape[3])), unseen)[
        :, top:bottom, left:right
    ]
