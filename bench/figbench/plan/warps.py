"""Augmentation as fixed-point affine maps, so that every backend picks the same pixels."""

import math
from typing import Any

import numpy as np

from figbench.portable import Array, Stream, sin_cos
from figbench.spec.layers import Shape
from figbench.spec.workload import Augmentation

FRACTION_BITS = 16


def draw_warps(augmentation: Augmentation, shape: Shape, count: int, stream: Stream) -> Array:
    """int32 (count, 2, 3) maps from (row, column, 1) of the output to a pixel of the input."""
    size = np.array(shape[:2])[:, None]
    turn = augmentation.rotation_degrees * (math.pi / 180)
    sin, cos = sin_cos(stream.uniform(-turn, turn, count))
    shift = size * stream.uniform(-augmentation.shift, augmentation.shift, 2, count)
    shear = augmentation.shear_radians
    shear_sin, shear_cos = sin_cos(stream.uniform(-shear, shear, count))
    row_zoom, column_zoom = stream.uniform(1 - augmentation.zoom, 1 + augmentation.zoom, 2, count)
    flipped = (stream.below(2, count) == 1) & augmentation.flip

    # Spelt out, because the last bit of a matrix product depends on the library.
    def rotate(row: Array, column: Array) -> Array:
        return np.stack([cos * row - sin * column, sin * row + cos * column])

    per_row = rotate(row_zoom, np.zeros(count))
    per_column = rotate(-shear_sin * column_zoom, shear_cos * column_zoom)
    centre = size / 2 + 0.5
    origin = centre + rotate(*shift) - per_row * centre[0] - per_column * centre[1]
    # The added half turns the floor in `source_pixels` into rounding.
    maps = np.stack([per_row.T, per_column.T, origin.T + 0.5], axis=-1)
    warps: Array = np.rint(maps * 2**FRACTION_BITS).astype(np.int32)
    warps[flipped, :, 2] += warps[flipped, :, 1] * (shape[1] - 1)
    warps[flipped, :, 1] *= -1
    return warps


def warped(pictures: Array, warps: Array) -> Array:
    count, height, width, channels = pictures.shape
    sources = source_pixels(warps, np.arange(height), np.arange(width), np)
    result: Array = pictures.reshape(count, -1, channels)[np.arange(count)[:, None, None], sources]
    return result


def source_pixels(warps: Any, rows: Any, columns: Any, xp: Any) -> Any:
    """int32 (batch, height, width): where each output pixel comes from, as row * width + column.

    `warps` is (batch, 2, 3); `rows` and `columns` are the int32 ranges of the height and width;
    `xp` is the array namespace.
    """

    def along(axis: int, length: int) -> Any:
        per_row, per_column, origin = (warps[:, axis, k][:, None, None] for k in range(3))
        position = per_row * rows[:, None] + per_column * columns + origin
        return xp.clip(xp.bitwise_right_shift(position, FRACTION_BITS), 0, length - 1)

    height, width = rows.shape[0], columns.shape[0]
    return along(0, height) * width + along(1, width)
