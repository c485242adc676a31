"""Random numbers, trigonometry and digests that give the same bits on every machine.

NumPy promises a stable raw stream from its bit generators but not from `Generator` methods, and
the last bit of `sin` depends on the maths library. Only correctly rounded operations are used.
"""

import hashlib
import math
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class Stream:
    """Random numbers for one purpose, independent of those for any other purpose or indices."""

    def __init__(self, purpose: str, *indices: int) -> None:
        entropy = np.random.SeedSequence(zlib.crc32(purpose.encode()), spawn_key=indices)
        self._source = np.random.PCG64(entropy)

    def bits(self, dtype: str, *shape: int) -> Array:
        """Uniform integers of an unsigned type such as "u1" or "u4"."""
        count = math.prod(shape)
        words = self._source.random_raw(math.ceil(count * np.dtype(dtype).itemsize / 8))
        return words.astype("<u8", copy=False).view(f"<{dtype}")[:count].reshape(shape)

    def below(self, limit: int, *shape: int) -> Array:
        return (self.bits("u4", *shape).astype(np.int64) * limit) >> 32

    def uniform(self, low: float, high: float, *shape: int) -> Array:
        return low + (high - low) * (self.bits("u4", *shape) * 2.0**-32)

    def centred(self, limit: float, *shape: int) -> Array:
        """float32 in ±limit and never zero, computed in place because kernels can be huge."""
        bits = self.bits("u4", *shape).view("<i4")
        bits |= 1
        values = bits.astype(np.float32)
        values *= np.float32(limit * 2.0**-31)
        return values

    def permutation(self, *shape: int) -> Array:
        """Independent permutations along the last axis."""
        return np.argsort(self.bits("u8", *shape), axis=-1, kind="stable")


def sin_cos(radians: Array) -> tuple[Array, Array]:
    """Sine and cosine to 1e-14, from their Taylor series on [-pi, pi]."""
    x = radians - math.tau * np.rint(radians / math.tau)
    square = x * x
    sin, cos = np.ones_like(x), np.ones_like(x)
    for n in range(28, 0, -2):
        sin = 1 - sin * square / (n * (n + 1))
        cos = 1 - cos * square / (n * (n - 1))
    return x * sin, cos


def digest(*arrays: Array) -> str:
    """SHA-256 of the arrays' types, shapes and values."""
    hasher = hashlib.sha256()
    for array in arrays:
        hasher.update(f"{array.dtype.name}{array.shape}".encode())
        hasher.update(np.ascontiguousarray(array, array.dtype.newbyteorder("<")).data)
    return hasher.hexdigest()
