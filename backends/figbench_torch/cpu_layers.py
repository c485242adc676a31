"""Hand-written gradients for the layers whose usual operators are slow on a CPU."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from figbench.backend import winograd
from figbench.backend.interface import Precision
from figbench.backend.sizes import is_large
from figbench.spec import layers as spec
from figbench.spec.layers import Window
from figbench.spec.workload import Node
from figbench_torch import layers
from figbench_torch.compiling import fused
from figbench_torch.cpu_dense import Dense
from figbench_torch.winograd import Gradients

MAX_UNROLLED = 5


def lower(node: Node, batch: int, precision: Precision) -> nn.Module:
    if not (isinstance(layer := node.layer, spec.Conv) and is_large(node, batch)):
        return lower_forward(node, batch)
    shapes = (node.input_shape[2], layer.filters, layer.window(node.input_shape))
    if winograd.pays(node, batch, precision):
        return WinogradConv(Gradients(node, batch), *shapes)
    return Conv(*shapes)


def lower_forward(node: Node, batch: int) -> nn.Module:
    if is_large(node, batch):
        match layer := node.layer:
            case spec.Dense() if torch.backends.mkldnn.is_available():
                return Dense(node.input_shape[0], layer.units)
            case spec.MaxPool():
                if max((window := layer.window(node.input_shape)).size) <= MAX_UNROLLED:
                    return MaxPool(window)
    return layers.lower(node)


def choices(modules: Iterable[nn.Module]) -> tuple[str, ...]:
    replaced = [each for each in modules if isinstance(each, Conv | Dense | MaxPool)]
    return tuple({choice: 0 for each in replaced for choice in each.choices})


class Conv(layers.Conv):
    """oneDNN takes as long over the bias's gradient as over a first layer's kernel's."""

    choices: tuple[str, ...] = ("summed-bias-gradient",)

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = _AlreadyAdded.apply(
            self.multiply(x, self.kernel, self.bias.detach()), self.bias
        )
        return y


class _AlreadyAdded(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, y: Tensor, bias: Tensor) -> Tensor:
        return y

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> Any:
        # In two stages, so that the first has long rows to vectorise over.
        return dy, dy.flatten(0, 1).sum(0).sum(0, dtype=torch.float32)


class WinogradConv(Conv):
    choices = (*Conv.choices, winograd.CHOICE)

    def __init__(self, gradients: Gradients, *shapes: Any) -> None:
        super().__init__(*shapes)
        self._gradients = gradients

    def multiply(self, x: Tensor, kernel: Tensor, bias: Tensor | None = None) -> Tensor:
        y: Tensor = _WithGradients.apply(super().multiply, self._gradients, x, kernel, bias)
        return y


class _WithGradients(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, multiply: Any, gradients: Gradients, x: Tensor, kernel: Tensor, bias: Tensor
    ) -> Any:
        ctx.save_for_backward(x, kernel)
        ctx.gradients = gradients
        return multiply(x, kernel, bias)

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> Any:
        return None, None, *ctx.gradients(*ctx.saved_tensors, dy), None


class MaxPool(layers.MaxPool):
    """Along each row and then down each column, which also finds the first of tied maxima."""

    choices = ("pool-by-axes",)

    def forward(self, x: Tensor) -> Tensor:
        for axis in (1, 0):
            x = _MaxAlong.apply(x, self.window, axis)
        return x


class _MaxAlong(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, window: Window, axis: int) -> Any:
        ctx.sliding = (window.size[axis], window.stride[axis], window.padding[axis][0], 1 + axis)
        ctx.length = x.shape[1 + axis]
        top, winner = _max_along(x.detach(), window.output[axis], *ctx.sliding)
        ctx.save_for_backward(winner)
        return top

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> Any:
        return _max_along_gradient(dy, *ctx.saved_tensors, ctx.length, *ctx.sliding), None, None


def _lying_along(values: Tensor, dim: int) -> Tensor:
    # As floats, because Inductor's vectors of mixed integer widths are slow.
    return values.float().view(-1, *[1] * (3 - dim))


@fused
def _max_along(x: Tensor, count: int, size: int, stride: int, padding: int, dim: int) -> Any:
    """The maxima, and the place of each in its window. Repeating the edge is the same as padding
    with minus infinity, and spares every load a mask."""
    starts = torch.arange(count) * stride - padding
    first, *others = ((starts + place).clamp(0, x.shape[dim] - 1) for place in range(size))
    top = x.index_select(dim, first)
    winner = _lying_along(first - starts, dim).expand_as(top)
    for at in others:
        tap = x.index_select(dim, at)
        winner = torch.where(tap > top, _lying_along(at - starts, dim), winner)
        top = torch.maximum(top, tap)
    # With AVX2, Inductor reads int8 at half the speed, and a part vector of bfloat16 at a third.
    return top, winner if x.shape[3] % 8 else winner.to(torch.bfloat16)


@fused
def _max_along_gradient(
    dy: Tensor, winner: Tensor, length: int, size: int, stride: int, padding: int, dim: int
) -> Any:
    positions = torch.arange(length) + padding
    terms = []
    for back in range(math.ceil(size / stride)):
        window = positions // stride - back
        real = window.clamp(0, dy.shape[dim] - 1)
        place = _lying_along(torch.where(window == real, positions - real * stride, -1), dim)
        won = winner.index_select(dim, real).float() == place
        terms.append(dy.index_select(dim, real) * won)  # `where` would branch in scalar code
    return sum(terms)
