"""The forward pass alone, with dropout off."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from figbench.portable import Array
from figbench.reference.kinks import AS_COMPUTED
from figbench.reference.layers import forward
from figbench.spec.layers import Dropout
from figbench.spec.workload import Workload

PICTURES_AT_ONCE = 8


def outputs(workload: Workload, params: list[Array], x: Array) -> Iterator[Array]:
    """Each layer's, from scaled pictures."""
    remaining = iter(params)
    for node in workload.nodes:
        if not isinstance(node.layer, Dropout):
            x, _ = forward(node, x, [*islice(remaining, len(node.parameters))], [], AS_COMPUTED)
        yield x


def logits(
    workload: Workload,
    params: list[Array],
    offset: Array,
    pictures: Array,
    dtype: type[np.floating] = np.float64,
) -> Array:
    params, parts = [param.astype(dtype, copy=False) for param in params], []
    for start in range(0, len(pictures), PICTURES_AT_ONCE):
        x = (pictures[start : start + PICTURES_AT_ONCE].astype(dtype) - offset) / 255
        *_, last = outputs(workload, params, x)
        parts.append(last)
    return np.concatenate(parts)


def log_probabilities(logits: Array) -> Array:
    """Of each class. A single logit is class 1's, against 0 for class 0."""
    both = np.hstack([np.zeros_like(logits), logits]) if logits.shape[1] == 1 else logits
    shifted = both - both.max(axis=1, keepdims=True)
    result: Array = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    return result
