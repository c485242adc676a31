"""A large dense layer on a CPU."""

import math
from functools import reduce
from typing import Any

import torch
from torch import Tensor

from figbench.spec.optimizers import Optimizer
from figbench_torch import layers
from figbench_torch.compiling import fused
from figbench_torch.updates import descend

BLOCK_VALUES = 2**20
LEAST_ROWS = 1024


class Dense(layers.Dense):
    """`mm` goes to MKL, which on AMD's processors can fall to a third of oneDNN's rate.

    The backward pass leaves the kernel no gradient. Call `update` after it.
    """

    factors: tuple[Tensor, Tensor]
    """Of the kernel's gradient: the input, and the output's gradient."""

    def __init__(self, inputs: int, units: int) -> None:
        super().__init__(inputs, units)
        self._rows = max(BLOCK_VALUES // units, LEAST_ROWS)
        self._splits_sum = torch.backends.cpu.get_cpu_capability() == "AVX2"
        self.choices = ("onednn-products", *("split-sum",) * self._splits_sum)

    def forward(self, x: Tensor) -> Tensor:
        kind = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else x.dtype
        y: Tensor = _Product.apply(x.to(kind), self.kernel.to(kind), self)
        return (y + self.bias).to(kind)

    def product(self, x: Tensor, kernel: Tensor) -> Tensor:
        if kernel.dtype != torch.float32:  # partial sums would each be rounded
            return x @ kernel
        if self._splits_sum:
            # Each thread streams its own rows. With AVX2, MKL's vectors are as wide as oneDNN's.
            parts = (math.gcd(len(kernel), torch.get_num_threads()), -1)
            sums = torch.bmm(x.unflatten(1, parts).transpose(0, 1), kernel.unflatten(0, parts))
            return sums.sum(0)
        # A few rows at a time, so that they are repacked within the cache.
        blocks = zip(x.split(self._rows, 1), kernel.split(self._rows), strict=True)
        return reduce(torch.add, (_by_transpose(part, block.T) for part, block in blocks))

    def update(self, settings: Optimizer, rates: Tensor, held: list[Tensor]) -> None:
        """The whole gradient, which is as large as the kernel, never exists."""
        x, dy = self.factors
        del self.factors
        if len(dy) == 1:
            _descend_by_outer_product(settings, rates, held, x, dy)
            return
        blocks = (each.split(self._rows) for each in (_transposed(x), *held))
        for rows, *block in zip(*blocks, strict=True):
            _descend(settings, rates, block, _by_transpose(rows, dy.T).float(), None)


_descend = fused(descend)


@fused
def _descend_by_outer_product(
    settings: Optimizer, rates: Tensor, held: list[Tensor], x: Tensor, dy: Tensor
) -> None:
    descend(settings, rates, held, x.T.float() * dy.float(), None)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, kernel: Tensor, layer: Dense) -> Any:
        ctx.save_for_backward(x, kernel)
        ctx.layer = layer
        return layer.product(x, kernel)

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> Any:
        (x, kernel), dy = ctx.saved_tensors, dy.contiguous()
        ctx.layer.factors = x.detach(), dy
        dx = _transposed(_by_transpose(kernel, dy)) if ctx.needs_input_grad[0] else None
        return dx, None, None


def _by_transpose(left: Tensor, right: Tensor) -> Tensor:
    """left @ right.T. oneDNN streams `left` as it lies, and repacks `right`."""
    product: Tensor = torch.ops.mkldnn._linear_pointwise(left, right, None, "none", [], "")
    return product


def _transposed(matrix: Tensor) -> Tensor:
    """Inductor turns whole tiles in registers, which repays its call only on a large matrix."""
    result: Tensor = _transposed_by_tiles(matrix.detach()) if matrix.numel() > 2**19 else matrix.T
    return result.contiguous()


_transposed_by_tiles = fused(lambda matrix: matrix.T.contiguous())
