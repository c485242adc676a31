"""The spec's layers as PyTorch's own modules."""

import math
from collections.abc import Callable, Iterable
from typing import Any, assert_never

import torch
from torch import Tensor, nn

from figbench.backend.rewrite import SUBSAMPLE, rewritten
from figbench.backend.srelu import srelu
from figbench.portable import Array
from figbench.spec import layers
from figbench.spec.layers import Window
from figbench.spec.workload import Node, Workload


def native(workload: Workload, params: list[Array]) -> nn.Module:
    nodes, _ = rewritten(workload, only=SUBSAMPLE)
    model = sequential(nodes)
    assign(map(keras_view, model.parameters()), params)
    return model


def sequential(nodes: Iterable[Node]) -> nn.Module:
    """It takes scaled NCHW pictures."""
    return nn.Sequential(*map(_lower, nodes))


@torch.no_grad()
def assign(views: Iterable[Tensor], arrays: list[Array]) -> None:
    for view, array in zip(views, arrays, strict=True):
        view.copy_(torch.from_numpy(array))


def _lower(node: Node) -> nn.Module:
    """Pictures are NCHW between these modules."""
    match layer := node.layer:
        case layers.Conv():
            window, channels = layer.window(node.input_shape), node.input_shape[2]
            conv = (channels, layer.filters, window.size, window.stride)
            return _padded(window, 0.0, lambda padding: nn.Conv2d(*conv, padding))
        case layers.Dense():
            return nn.Linear(node.input_shape[0], layer.units)
        case layers.ReLU():
            return nn.ReLU()
        case layers.SReLU():
            return SReLU(node)
        case layers.MaxPool():
            window = layer.window(node.input_shape)
            pool = (window.size, window.stride)
            return _padded(window, -math.inf, lambda padding: nn.MaxPool2d(*pool, padding))
        case layers.GlobalAveragePool():
            return nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())
        case layers.Flatten():
            return Flatten()
        case layers.Dropout():
            return nn.Dropout(layer.rate)
        case _:
            assert_never(layer)


def _padded(window: Window, value: float, make: Callable[[Any], nn.Module]) -> nn.Module:
    (top, bottom), (left, right) = window.padding
    if (top, left) == (bottom, right):
        return make((top, left))
    return nn.Sequential(nn.ConstantPad2d((left, right, top, bottom), value), make(0))


class SReLU(nn.Module):
    def __init__(self, node: Node) -> None:
        super().__init__()
        self.params = nn.ParameterList(
            torch.empty(parameter.shape).movedim(-1, 0) for parameter in node.parameters
        )

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = srelu(x, self.params, torch).to(x.dtype)
        return y


class Flatten(nn.Module):
    """In the spec's order, with the channels last."""

    def forward(self, x: Tensor) -> Tensor:
        return x.movedim(1, -1).flatten(1)


def keras_view(tensor: Tensor) -> Tensor:
    return tensor.permute(2, 3, 1, 0) if tensor.ndim == 4 else tensor.movedim(0, -1)
