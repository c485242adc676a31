"""Learnable stand-ins for photographs: noisy plaids whose two periods give the class."""

import math

import numpy as np

from figbench.portable import Array, Stream
from figbench.spec.layers import Shape

BYTES_AT_ONCE = 2**21
# One picture in ten shows a class drawn at random. A task that could be solved exactly would
# send the gradients to zero, and hardware multiplies zeros faster than real data.
MISLEADING_ONE_IN = 10


def generate(count: int, shape: Shape, classes: int, stream: Stream) -> tuple[Array, Array]:
    """uint8 pictures (count, *shape) and their labels, in equal numbers."""
    labels = (stream.permutation(count) % classes).astype(np.int32)
    misleading = stream.below(MISLEADING_ONE_IN, count) == 0
    shown = np.where(misleading, stream.below(classes, count), labels)
    pictures = np.empty((count, *shape), np.uint8)
    at_once = math.ceil(BYTES_AT_ONCE / math.prod(shape))
    for start in range(0, count, at_once):
        part = slice(start, start + at_once)
        pictures[part] = _draw(shown[part], shape, classes, stream)
    return pictures, labels


def _draw(shown: Array, shape: Shape, classes: int, stream: Stream) -> Array:
    height, width, channels = shape
    row_digit, column_digit = np.divmod(shown, math.isqrt(classes - 1) + 1)
    pictures = stream.bits("u1", len(shown), *shape) >> 2
    pictures += _stripes(row_digit, height, channels, stream)[:, :, None]
    pictures += _stripes(column_digit, width, channels, stream)[:, None]
    return pictures


def _stripes(digit: Array, length: int, channels: int, stream: Stream) -> Array:
    """(pictures, length, channels) triangle waves of random phase and tint, from 0 to 96."""
    half_period = 2 + 2 * digit[:, None, None]
    position = np.arange(length)[:, None] + stream.below(2**16, len(digit), 1, 1)
    wave = np.abs(position % (2 * half_period) - half_period)
    amplitude = 48 + stream.below(49, len(digit), 1, channels)
    stripes: Array = wave * amplitude // half_period
    return stripes.astype(np.uint8)
