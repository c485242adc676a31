"""A convolution's gradients in Winograd's form, for any array namespace.

A tile of 4x4 outputs takes 36 products in place of 144 with a 3x3 kernel, and 64 in place of 400
with a 5x5 one. The forward pass stays direct: rounding here differs from place to place, which
would break the exact ties and zeros that pools and ReLUs decide on.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from figbench.backend.interface import Precision
from figbench.backend.sizes import is_large
from figbench.spec.layers import Conv, Window
from figbench.spec.workload import Node

CHOICE = "winograd-gradients"
TILE = 4
LEAST_CHANNELS = 16
PART_VALUES = 2**20
LEAST_TILES = 512
# By the kernel's side. Polynomials are evaluated at these and at infinity.
POINTS = {3: (0, 0.75, -0.75, 1.5, -1.5), 5: (0, 0.5, -0.5, 1, -1, 2, -2)}

Matrix = list[list[float]]
ROWS, COLUMNS = -3, -2


def pays(node: Node, batch: int, precision: Precision) -> bool:
    """Never in bfloat16, whose rounding the transforms would magnify."""
    if not (isinstance(node.layer, Conv) and is_large(node, batch) and precision == "fp32"):
        return False
    window = node.layer.window(node.input_shape)
    side, other_side, *channels = node.parameters[0].shape
    if side != other_side or side not in POINTS or window.stride != (1, 1):
        return False
    products = math.prod(_tiles(window)) * (TILE + side - 1) ** 2
    return min(channels) >= LEAST_CHANNELS and 2 * products <= math.prod(window.output) * side**2


def _tiles(window: Window) -> list[int]:
    return [math.ceil(length / TILE) for length in window.output]


@dataclass(frozen=True)
class Arrays:
    """What compilers need spelt differently."""

    pad: Callable[[Any, list[tuple[int, int]]], Any]
    """With zeros, as `numpy.pad` does."""
    combine: Callable[[Matrix, list[Any], int], Any]
    """Each row's weighted sum of the arrays, stacked along a new axis."""


class Tiling:
    """Pictures are NHWC. Their tiles are (point, tile, channel), so that they multiply with kernels
    of (point, channel, channel) as a batch of matrices."""

    def __init__(self, node: Node, batch: int, arrays: Arrays) -> None:
        assert isinstance(node.layer, Conv)
        window, self._arrays = node.layer.window(node.input_shape), arrays
        self._input_sides, self._tiles = node.input_shape[:2], _tiles(window)
        self._before = [before for before, _ in window.padding]
        side, _, *channels = node.parameters[0].shape
        self._span = span = TILE + side - 1

        def evaluation(terms: int) -> Any:
            return np.vstack([np.vander(POINTS[side], terms, increasing=True), np.eye(terms)[-1]])

        # Written out, since a numerical inverse would leave rounding in place of its zeros.
        finite = [[0, *np.poly(np.delete(POINTS[side], point))] for point in range(span - 1)]
        lagrange = np.fliplr([*finite, np.poly(POINTS[side])])
        from_kernel = evaluation(side) / np.diag(lagrange @ evaluation(span).T)[:, None]
        self.from_kernel = np.einsum("ai,bj->baij", from_kernel, from_kernel).reshape(span**2, -1)
        """Times a kernel's places, this gives its points. Its transpose gives the gradient back."""
        self._from_input: Matrix = lagrange.tolist()
        self._from_output: Matrix = evaluation(TILE).tolist()
        # A tile's span reaches into the next tile.
        self._to_input: Matrix = np.hstack(
            np.split(np.pad(lagrange.T, [(0, 2 * TILE - span), (0, 0)]), 2)
        ).tolist()

        tiles = max(PART_VALUES // (span**2 * max(channels)), LEAST_TILES)
        self.pictures_at_once = _divisor_near(batch, math.ceil(tiles / math.prod(self._tiles)))
        """Few enough for their tiles to stay in the cache."""

    def input_tiles(self, x: Any) -> Any:
        return self._spread(x, self._from_input, self._before)

    def output_tiles(self, dy: Any) -> Any:
        return self._spread(dy, self._from_output, [0, 0])

    def input_gradient(self, tiles: Any) -> Any:
        """From the gradient of `input_tiles`."""
        span = self._span
        dx = tiles.reshape(span, span, -1, *self._tiles, tiles.shape[-1])
        for axis in (COLUMNS, ROWS):
            terms = [
                self._padded(dx[point], axis, *edges)
                for edges in ((0, 1), (1, 0))
                for point in range(span)
            ]
            dx = self._arrays.combine(self._to_input, terms, axis)
            dx = dx.reshape(*dx.shape[: axis - 1], -1, *dx.shape[axis + 1 :])
            start = self._before[axis - ROWS]
            dx = _along(dx, axis, slice(start, start + self._input_sides[axis - ROWS]))
        return dx

    def _spread(self, x: Any, matrix: Matrix, before: list[int]) -> Any:
        span = len(matrix[0])
        for axis, tiles, start in zip((ROWS, COLUMNS), self._tiles, before, strict=True):
            last = (tiles - 1) * TILE
            x = self._padded(x, axis, start, last + span - start - x.shape[axis])
            terms = [_along(x, axis, slice(at, at + last + 1, TILE)) for at in range(span)]
            x = self._arrays.combine(matrix, terms, 0)
        return x.reshape(self._span**2, -1, x.shape[-1])

    def _padded(self, x: Any, axis: int, before: int, after: int) -> Any:
        edges = [(0, 0)] * x.ndim
        edges[axis] = (before, after)
        return self._arrays.pad(x, edges) if before or after else x


def _along(x: Any, axis: int, part: slice) -> Any:
    return x[(slice(None),) * (x.ndim + axis) + (part,)]


def _divisor_near(batch: int, wanted: int) -> int:
    """Equal parts compile once. A larger part is taken only if the smaller ones are far off."""
    divisors = (n for n in range(1, batch + 1) if batch % n == 0)
    return min(divisors, key=lambda n: wanted / n if n <= wanted else 4 * n / wanted)
