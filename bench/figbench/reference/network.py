"""One step's inputs, loss and gradients."""

import math
from itertools import islice

import numpy as np

from figbench.data.dataset import Dataset
from figbench.plan.masks import keep_mask
from figbench.plan.schedule import Schedule
from figbench.plan.warps import warped
from figbench.portable import Array
from figbench.reference.inference import log_probabilities
from figbench.reference.kinks import AS_COMPUTED, CloseCalls
from figbench.reference.layers import forward
from figbench.spec.layers import Dropout
from figbench.spec.workload import Workload

ACTIVATIONS_AT_ONCE = 2**20
"""The batch goes through in pieces, so that memory does not grow with it."""


def loss_and_gradients(
    workload: Workload,
    dataset: Dataset,
    params: list[Array],
    step: Schedule,
    calls: CloseCalls = AS_COMPUTED,
    dtype: type[np.floating] = np.float64,
) -> tuple[float, list[Array]]:
    """The mean loss over the step's real pictures, and its gradient for each parameter."""
    params = [param.astype(dtype, copy=False) for param in params]
    count = int(np.count_nonzero(step.weights))
    activations = sum(math.prod(node.output_shape) for node in workload.nodes)
    # Each piece makes a whole set of gradients, so a large model takes larger pieces.
    at_once = math.ceil(max(ACTIVATIONS_AT_ONCE, workload.parameter_count) / activations)
    loss = 0.0
    gradients: list[Array] = []
    for start in range(0, count, at_once):
        rows = range(start, min(start + at_once, count))
        x, masks = inputs(workload, dataset, step, rows)
        labels = dataset.labels[step.indices[rows]]
        share, parts = _backpropagate(
            workload, params, x.astype(dtype), masks, labels, count, calls
        )
        loss += share
        for part, so_far in zip(parts, gradients, strict=False):
            part += so_far
        gradients = parts
    return loss, gradients


def inputs(
    workload: Workload, dataset: Dataset, step: Schedule, rows: range
) -> tuple[Array, list[Array]]:
    """What the first layer sees, and each dropout's mask, for some rows of a step's batch."""
    pictures = warped(dataset.pictures[step.indices[rows]], step.warps[rows])
    masks = []
    for node in workload.dropouts:
        assert isinstance(node.layer, Dropout)
        size = math.prod(node.input_shape)
        index = np.arange(rows.start * size, rows.stop * size, dtype=np.int32)
        mask = keep_mask(index, step.keys[node.dropouts_before], node.layer.rate, np)
        masks.append(mask.reshape(-1, *node.input_shape))
    return (pictures.astype(np.float64) - dataset.offset) / 255, masks


def cross_entropy(logits: Array, labels: Array) -> tuple[Array, Array]:
    """Each picture's loss, and its gradient."""
    logs = log_probabilities(logits)
    is_label = np.arange(logs.shape[1]) == labels[:, None]
    return -logs[is_label], (np.exp(logs) - is_label)[:, -logits.shape[1] :]


def _backpropagate(
    workload: Workload,
    params: list[Array],
    x: Array,
    masks: list[Array],
    labels: Array,
    batch: int,
    calls: CloseCalls,
) -> tuple[float, list[Array]]:
    remaining = iter(params)
    backwards = []
    for node in workload.nodes:
        x, backward = forward(node, x, list(islice(remaining, len(node.parameters))), masks, calls)
        backwards.append(backward)
    losses, dy = cross_entropy(x, labels)
    dy /= batch
    gradients: list[Array] = []
    while backwards:
        dy, own = backwards.pop()(dy)
        gradients = own + gradients
    return float(losses.sum()) / batch, gradients
