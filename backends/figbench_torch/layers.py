"""The spec's layers as modules.

Tensors are NHWC between modules. Permuting one to NCHW copies nothing, and gives the
channels-last layout that oneDNN and cuDNN prefer.
"""

import math
from typing import Any, assert_never

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from figbench.backend.srelu import srelu, srelu_gradients
from figbench.plan.masks import keep_mask
from figbench.spec import layers
from figbench.spec.layers import Window
from figbench.spec.workload import Node
from figbench_torch.compiling import fused


def lower(node: Node) -> nn.Module:
    match layer := node.layer:
        case layers.Conv():
            return Conv(node.input_shape[2], layer.filters, layer.window(node.input_shape))
        case layers.Dense():
            return Dense(node.input_shape[0], layer.units)
        case layers.ReLU():
            return nn.ReLU()
        case layers.SReLU():
            return SReLU(node.input_shape)
        case layers.MaxPool():
            return MaxPool(layer.window(node.input_shape))
        case layers.GlobalAveragePool():
            return GlobalAveragePool()
        case layers.Flatten():
            return nn.Flatten()
        case layers.Dropout():
            return Dropout(layer.rate, node.dropouts_before)
        case _:
            assert_never(layer)


def keras_view(tensor: Tensor) -> Tensor:
    """A parameter, or its optimizer state, in the plan's layout. Only convolutions differ."""
    return tensor.permute(2, 3, 1, 0) if tensor.ndim == 4 else tensor


class Product(nn.Module):
    def __init__(self, kernel: Tensor, outputs: int) -> None:
        super().__init__()
        self.kernel, self.bias = nn.Parameter(kernel), nn.Parameter(torch.empty(outputs))

    def forward(self, x: Tensor) -> Tensor:
        return self.multiply(x, self.kernel, self.bias)

    def multiply(self, x: Tensor, kernel: Tensor, bias: Tensor | None = None) -> Tensor:
        raise NotImplementedError


class Conv(Product):
    def __init__(self, inputs: int, filters: int, window: Window) -> None:
        super().__init__(torch.empty(filters, *window.size, inputs).permute(0, 3, 1, 2), filters)
        self.window = window

    def multiply(self, x: Tensor, kernel: Tensor, bias: Tensor | None = None) -> Tensor:
        x, padding = _padded_nchw(x, self.window, 0.0)
        return F.conv2d(x, kernel, bias, self.window.stride, padding).permute(0, 2, 3, 1)


class Dense(Product):
    def __init__(self, inputs: int, units: int) -> None:
        super().__init__(torch.empty(inputs, units), units)

    def multiply(self, x: Tensor, kernel: Tensor, bias: Tensor | None = None) -> Tensor:
        return x @ kernel if bias is None else torch.addmm(bias, x, kernel)


class MaxPool(nn.Module):
    def __init__(self, window: Window) -> None:
        super().__init__()
        self.window = window

    def forward(self, x: Tensor) -> Tensor:
        x, padding = _padded_nchw(x, self.window, -math.inf)
        return F.max_pool2d(x, self.window.size, self.window.stride, padding).permute(0, 2, 3, 1)


class GlobalAveragePool(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.mean(dim=(1, 2))


class SReLU(nn.Module):
    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.t_left = nn.Parameter(torch.empty(shape))
        self.a_left = nn.Parameter(torch.empty(shape))
        self.t_right = nn.Parameter(torch.empty(shape))
        self.a_right = nn.Parameter(torch.empty(shape))

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = _SReLU.apply(x, self.t_left, self.a_left, self.t_right, self.a_right)
        return y


class Dropout(nn.Module):
    """Dropout with the plan's masks. `keys` holds a pair for each of the network's dropouts."""

    def __init__(self, rate: float, number: int) -> None:
        super().__init__()
        self.rate, self.number = rate, number

    def forward(self, x: Tensor, keys: Tensor) -> Tensor:
        y: Tensor = _Dropout.apply(x, keys[self.number], self.rate)
        return y


@fused
def _srelu(x: Tensor, *params: Tensor) -> Any:
    y = srelu(x, params, torch)
    # Compiled by torch 2.11, a `Function` that ends in an idle cast gets a gradient of zero.
    return y if y.dtype == x.dtype else y.to(x.dtype)


@fused
def _srelu_gradients(dy: Tensor, x: Tensor, *params: Tensor) -> tuple[Tensor, ...]:
    dx, d_params = srelu_gradients(x, params, dy.float(), torch)
    return dx.to(x.dtype), *d_params


class _SReLU(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, *params: Tensor) -> Any:
        ctx.save_for_backward(x, *params)
        return _srelu(x, *params)

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> Any:
        return _srelu_gradients(dy, *ctx.saved_tensors)


@fused
def _drop(x: Tensor, key: Tensor, rate: float) -> Tensor:
    index = torch.arange(x.numel(), dtype=torch.int32, device=x.device).view(x.shape)
    return torch.where(keep_mask(index, key, rate, torch), x * (1 / (1 - rate)), 0.0)


class _Dropout(torch.autograd.Function):
    """Hashing the mask again is quicker than storing it."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, key: Tensor, rate: float) -> Any:
        ctx.save_for_backward(key)
        ctx.rate = rate
        return _drop(x.detach(), key, rate)

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> Any:
        return _drop(dy, ctx.saved_tensors[0], ctx.rate), None, None


def _padded_nchw(x: Tensor, window: Window, value: float) -> tuple[Tensor, tuple[int, int]]:
    """The NCHW view of `x`, and the padding left to the operator, which can only pad evenly."""
    (top, bottom), (left, right) = window.padding
    if (top, left) != (bottom, right):
        x, top, left = F.pad(x, (0, 0, left, right, top, bottom), value=value), 0, 0
    return x.permute(0, 3, 1, 2), (top, left)
