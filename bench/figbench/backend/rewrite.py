"""Rewrites of a network that keep its maths and hold in every framework."""

from msgspec.structs import replace

from figbench.spec.layers import Conv, Layer, MaxPool, ReLU
from figbench.spec.workload import Node, Workload, place

SUBSAMPLE = "subsample-before-1x1"


def rewritten(
    workload: Workload, only: str | None = None
) -> tuple[tuple[Node, ...], tuple[str, ...]]:
    """The nodes to lower, and the names of the rewrites made. Parameters keep their order."""
    layers, made = list(workload.layers), []
    for name, rewrite in _REWRITES.items():
        if only in (None, name) and (changed := rewrite(layers)) != layers:
            layers = changed
            made.append(name)
    return place(layers, workload.input.shape), tuple(made)


def _relu_after_pool(layers: list[Layer]) -> list[Layer]:
    """The two commute, gradients included, and the pool leaves less for the ReLU to do."""
    layers = list(layers)
    for i in range(len(layers) - 1):
        if isinstance(layers[i], ReLU) and isinstance(layers[i + 1], MaxPool):
            layers[i], layers[i + 1] = layers[i + 1], layers[i]
    return layers


def _subsample_before_1x1(layers: list[Layer]) -> list[Layer]:
    """The gradient of a strided 1x1 convolution can corrupt memory in oneDNN."""
    split: list[Layer] = []
    for layer in layers:
        if isinstance(layer, Conv) and layer.kernel == (1, 1) and layer.stride != (1, 1):
            split += [MaxPool(size=1, stride=layer.stride), replace(layer, stride=(1, 1))]
        else:
            split.append(layer)
    return split


_REWRITES = {SUBSAMPLE: _subsample_before_1x1, "relu-after-pool": _relu_after_pool}
