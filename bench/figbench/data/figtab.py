"""FigTab pictures: a 3x3 table of coloured shapes.

Every shape is convex, so each row of a cell is one span of pixels. Spans are worked out in cell
units, with the origin at the cell's centre.
"""

import itertools
import math
from collections.abc import Iterator
from functools import cache

import numpy as np

from figbench.portable import Array, Stream, sin_cos

CELLS = 9
PICTURES_AT_ONCE = 500  # keeps the temporaries in the processor's cache
TRIANGLE, QUADRILATERAL, ELLIPSE = range(3)
CLASSES = {"count": CELLS + 1, "row": 2, "diagonal": 2}
"""Of each task: how many triangles there are, or whether one shape fills any such line."""
_LINES = {"row": [[0, 1, 2], [3, 4, 5], [6, 7, 8]], "diagonal": [[0, 4, 8], [2, 4, 6]]}


def generate(count: int, side: int, stream: Stream) -> tuple[Array, Array]:
    """uint8 pictures (count, side, side, 3) and their numbers of triangles."""
    pictures, labels = np.empty((count, side, side, 3), np.uint8), np.empty(count, np.int32)
    for part, drawn, drawn_labels, _ in in_parts("count", count, side, stream):
        pictures[part], labels[part] = drawn, drawn_labels
    return pictures, labels


def in_parts(
    task: str, count: int, side: int, stream: Stream
) -> Iterator[tuple[slice, Array, Array, Array]]:
    """Each part's place, pictures, labels and (3, 3) tables of shapes. Classes are balanced."""
    labels = stream.permutation(count) % CLASSES[task]
    margin = (side % 3 // 2, side % 3 - side % 3 // 2)
    for start in range(0, count, PICTURES_AT_ONCE):
        part = slice(start, start + PICTURES_AT_ONCE)
        shapes = _shapes(task, labels[part], stream)
        pictures = _draw(shapes, side // 3, stream)
        if side % 3:
            pictures = np.pad(pictures, [(0, 0), margin, margin, (0, 0)], constant_values=255)
        yield part, pictures, labels[part], shapes.reshape(-1, 3, 3)


def _shapes(task: str, labels: Array, stream: Stream) -> Array:
    count = len(labels)
    if task == "count":
        triangles = stream.permutation(count, CELLS) < labels[:, None]
        return np.where(triangles, TRIANGLE, ELLIPSE - stream.below(2, count, CELLS))
    without, with_line = _tables(task)
    return np.where(
        labels[:, None] == 1,
        with_line[stream.below(len(with_line), count)],
        without[stream.below(len(without), count)],
    )


@cache
def _tables(task: str) -> tuple[Array, Array]:
    """All the tables of each class."""
    tables = np.array([*itertools.product(range(3), repeat=CELLS)])
    has_line = (np.ptp(tables[:, _LINES[task]], axis=2) == 0).any(axis=1)
    return tables[~has_line], tables[has_line]


def _draw(shapes: Array, cell: int, stream: Stream) -> Array:
    count = len(shapes)
    triangles, quadrilaterals, ellipses = (shapes.ravel() == kind for kind in range(3))
    centres = (np.arange(cell) + 0.5) / cell - 0.5
    spans = np.empty((2, count * CELLS, cell))
    spans[:, triangles] = _polygon_spans(3, int(triangles.sum()), centres, stream)
    spans[:, quadrilaterals] = _polygon_spans(4, int(quadrilaterals.sum()), centres, stream)
    spans[:, ellipses] = _ellipse_spans(int(ellipses.sum()), centres, stream)

    # The first pixel whose centre is at or right of each end.
    first, stop = np.clip(np.ceil((spans + 0.5) * cell - 0.5), 0, cell).astype(np.intp)
    white_before = np.where(np.arange(cell * 3) // 3 < np.arange(cell + 1)[:, None], 255, 0)
    white_before = white_before.astype(np.uint8)
    cells = white_before.take(first, axis=0) | (~white_before).take(stop, axis=0)
    cells |= np.tile(_colours(count, stream), cell)[:, None, :]
    table: Array = cells.reshape(count, 3, 3, cell, cell * 3).swapaxes(2, 3)
    return table.reshape(count, 3 * cell, 3 * cell, 3)


def _polygon_spans(corners: int, count: int, rows: Array, stream: Stream) -> tuple[Array, Array]:
    turns = 2 * np.arange(corners)[:, None, None] + stream.uniform(0, 1, corners, count, 1)
    sin, cos = sin_cos(turns * (math.pi / corners))
    radius = stream.uniform(0.45, 0.5, corners, count, 1)
    x, y = radius * cos, radius * sin
    next_x, next_y = np.roll(x, -1, axis=0), np.roll(y, -1, axis=0)
    crosses = (y <= rows) != (next_y <= rows)
    slope = (next_x - x) / np.where(next_y == y, 1, next_y - y)
    crossing = x + (rows - y) * slope
    return np.where(crosses, crossing, 1).min(axis=0), np.where(crosses, crossing, -1).max(axis=0)


def _ellipse_spans(count: int, rows: Array, stream: Stream) -> tuple[Array, Array]:
    a, b = stream.uniform(0.3, 0.45, 2, count, 1)
    sin, cos = sin_cos(stream.uniform(0, math.pi / 2, count, 1))
    half_height_squared = a * a * sin * sin + b * b * cos * cos
    middle = rows * ((a * a - b * b) * sin * cos / half_height_squared)
    half = np.sqrt(np.maximum(half_height_squared - rows * rows, 0)) * (a * b / half_height_squared)
    return middle - half, middle + half


def _colours(count: int, stream: Stream) -> Array:
    """(count * 9, 3) uint8: nine numbers a picture, stretched over the whole jet colour map."""
    level = stream.uniform(0, 1, count, CELLS)
    level -= level.min(axis=1, keepdims=True)
    level = (level / level.max(axis=1, keepdims=True)).ravel()
    red = np.minimum((level - 0.35) / 0.31, 1 - (level - 0.89) / 0.22)
    green = np.minimum((level - 0.125) / 0.25, (0.91 - level) / 0.27)
    blue = np.minimum(0.5 + level / 0.22, (0.65 - level) / 0.31)
    colours: Array = np.rint(255 * np.clip(np.stack([red, green, blue], axis=1), 0, 1))
    return colours.astype(np.uint8)
