"""The start of a step, and its turning point."""

import triton
import triton.language as tl

from figbench_triton.kernels.endings import send_back
from figbench_triton.kernels.reading import block, take_turn, zeros


@triton.jit
def next_row(
    table: tl.tensor, position: tl.tensor, row: tl.tensor, WIDTH: tl.constexpr, T: tl.constexpr
) -> None:
    """One program puts this step's line of the schedule where the other kernels expect it."""
    take_turn(T)
    step = tl.load(position)
    for first in range(0, WIDTH, T.columns):
        at = first + tl.arange(0, T.columns)
        tl.store(row + at, tl.load(table + step * WIDTH + at, at < WIDTH), at < WIDTH)
    tl.debug_barrier()  # every thread reads the position, and one overwrites it
    tl.store(position, step + 1)


@triton.jit
def _logits(
    outlet: tl.tuple, sample: tl.tensor, first: tl.tensor, CLASSES: tl.constexpr, T: tl.constexpr
) -> tl.tuple:
    kind = first + tl.arange(0, T.columns)[None, :]
    values = tl.load(outlet.data + sample * CLASSES + kind, kind < CLASSES, float("-inf"))
    return values, kind


@triton.jit
def loss(
    outlet: tl.tuple,
    labels: tl.tensor,
    weights: tl.tensor,
    loss_sums: tl.tensor,
    BATCH: tl.constexpr,
    CLASSES: tl.constexpr,
    E: tl.constexpr,
    T: tl.constexpr,
) -> None:
    """Cross-entropy and its gradient. A single logit is the second of two, whose first is zero."""
    take_turn(T)
    row = block(0, T.rows)[:, None]
    sample = tl.minimum(row, BATCH - 1)
    label, weight = tl.load(labels + sample), tl.load(weights + sample, row < BATCH, 0.0)
    if CLASSES == 1:
        label -= 1
        top, total = zeros(T.rows, 1), zeros(T.rows, 1) + 1
    else:
        top = zeros(T.rows, 1) + float("-inf")
        total = zeros(T.rows, 1)
    for first in range(0, CLASSES, T.columns):
        logits, _ = _logits(outlet, sample, first, CLASSES, T)
        higher = tl.maximum(top, tl.max(logits, 1, keep_dims=True))
        total = total * tl.exp(top - higher) + tl.sum(tl.exp(logits - higher), 1, keep_dims=True)
        top = higher
    for first in range(0, CLASSES, T.columns):
        logits, kind = _logits(outlet, sample, first, CLASSES, T)
        gradient = (tl.exp(logits - top) / total - tl.where(kind == label, 1.0, 0.0)) * weight
        send_back(gradient, row * CLASSES + kind, (row < BATCH) & (kind < CLASSES), outlet, E)
    right = tl.load(outlet.data + sample * CLASSES + label, label >= 0, 0.0)
    losses = (top - right + tl.log(total)) * weight
    tl.store(loss_sums + row, tl.load(loss_sums + row, row < BATCH, 0.0) + losses, row < BATCH)
