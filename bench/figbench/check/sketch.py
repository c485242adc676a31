"""A small stand-in for a large tensor that keeps its distance from others."""

import numpy as np

from figbench.portable import Array, Stream

LENGTH = 4093  # prime, so that it does not line up with any tensor's rows


def sketch(tensor: Array) -> Array:
    """Fold a tensor into at most LENGTH float64 sums, with random signs.

    Every element counts, and the L2 distance between two sketches is that between their tensors
    to within a few percent. A tensor that is already short enough is kept whole.
    """
    flat = tensor.reshape(-1)
    rows = flat.size // LENGTH
    if not rows:
        return flat.astype(np.float64)
    signs = (2 * Stream("sketch").below(2, rows) - 1).astype(flat.dtype)
    folded: Array = (signs @ flat[: rows * LENGTH].reshape(rows, LENGTH)).astype(np.float64)
    folded[: flat.size % LENGTH] += flat[rows * LENGTH :]
    return folded
