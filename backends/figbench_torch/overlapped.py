"""The step for a card, on which each layer's update runs beside the rest of the backward pass.

One compiled graph would run on one stream. So the network is cut into blocks after each product,
and autograd only carries the gradient from one block to the one before.
"""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor, nn

from figbench.backend.interface import Setup
from figbench.plan.schedule import Schedule
from figbench.spec.optimizers import Optimizer
from figbench_torch.compiling import compiled
from figbench_torch.graphs import Lanes
from figbench_torch.layers import Dense, Dropout, MaxPool, Product, keras_view
from figbench_torch.network import losses
from figbench_torch.state import HeldState
from figbench_torch.step import Step
from figbench_torch.updates import descend, rates_after


class Block(NamedTuple):
    leading: list[nn.Module]
    product: Product | None
    """The last block ends with the loss instead."""


class OverlappedStep(Step):
    def __init__(self, setup: Setup, device: torch.device) -> None:
        super().__init__(setup, device)
        self.choices = (*self.choices, "compiled-blocks", "overlapped-updates")
        self._settings = setup.workload.optimizer
        self._compute_type = torch.bfloat16 if setup.precision == "bf16" else torch.float32
        self._blocks, self._lanes = list(_blocks(self.network.layers)), Lanes(device)
        self._rates, self._one = torch.zeros(2, device=device), torch.ones((), device=device)
        self._count = torch.zeros((), dtype=torch.int64, device=device)
        params = list(self.network.parameters())
        self.state = HeldState(setup.workload, params, keras_view, [self._count])
        self._limits = dict(zip(params, self.state.limits, strict=True))

    def __call__(self) -> None:
        self._lanes.run("small", _set_rates, self._settings, self._rates, self._count)
        passed, z, bias = [], None, None
        for block in self._blocks:
            x, output = self._forward(block, z, bias)
            passed.append((block, z, x, output))
            z = output.detach().requires_grad_()
            bias = block.product and block.product.bias.detach()
        loss, gradient = output.detach(), self._one
        self._lanes.join()
        # Another thread would make cuBLAS set aside another workspace.
        with torch.autograd.set_multithreading_enabled(False):
            while passed:
                gradient = self._backward(*passed.pop(), gradient)
        self._lanes.join()
        _count_step(self._count, self.position, self.loss_sum, loss)

    @compiled
    def _forward(
        self, block: Block, z: Tensor | None, bias: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """From the last product and its bias to this block's product, and that product's input."""
        row: Schedule = self.next_row()
        x = self.network.batch(row.indices, row.warps).to(self._compute_type) if z is None else z
        for layer in block.leading:
            if bias is not None and not isinstance(layer, MaxPool):  # a pool leaves less to add to
                x, bias = x + bias.to(x.dtype), None
            x = layer(x, row.keys) if isinstance(layer, Dropout) else layer(x)
        if bias is not None:
            x = x + bias.to(x.dtype)
        if block.product is None:
            return x.detach(), (losses(x, row.labels) * row.weights).sum()
        return x.detach(), block.product.multiply(x, block.product.kernel.detach().to(x.dtype))

    def _backward(
        self, block: Block, z: Tensor | None, x: Tensor, output: Tensor, gradient: Tensor
    ) -> Tensor:
        """The gradient of `z`. Updates start only after it, since it reads what they overwrite."""
        params = [param for layer in block.leading for param in layer.parameters()]
        wanted = params if z is None else [*params, z]
        found = torch.autograd.grad(output, wanted, gradient) if wanted else ()
        how, lanes = (self._settings, self._rates), self._lanes
        if product := block.product:
            # Dense layers share a lane, because cuBLAS sets aside a workspace for each.
            lane = "dense" if isinstance(product, Dense) else product
            kernel = self.state.held[product.kernel], self._limits[product.kernel]
            lanes.run(lane, _update_kernel, *how, product, *kernel, x, gradient)
            lanes.run("small", _update_bias, *how, self.state.held[product.bias], gradient)
        if params:
            held = [self.state.held[param] for param in params]
            lanes.run("small", _update_each, *how, held, found[: len(params)])
        return found[-1] if found else gradient


def _blocks(layers: nn.ModuleList) -> Iterator[Block]:
    leading: list[nn.Module] = []
    for layer in layers:
        if isinstance(layer, Product):
            yield Block(leading, layer)
            leading = []
        else:
            leading.append(layer)
    yield Block(leading, None)


@compiled
def _update_kernel(
    settings: Optimizer,
    rates: Tensor,
    product: Product,
    held: list[Tensor],
    limit: float | None,
    x: Tensor,
    dz: Tensor,
) -> None:
    _, backward, *_ = torch.func.vjp(lambda w: product.multiply(x, w.to(x.dtype)), held[0])
    (gradient,) = backward(dz)
    descend(settings, rates, held, gradient, limit)


@compiled
def _update_bias(settings: Optimizer, rates: Tensor, held: list[Tensor], dz: Tensor) -> None:
    descend(settings, rates, held, dz.flatten(0, -2).sum(0, dtype=torch.float32), None)


@compiled
def _update_each(
    settings: Optimizer, rates: Tensor, held: list[list[Tensor]], gradients: tuple[Tensor, ...]
) -> None:
    for each, gradient in zip(held, gradients, strict=True):
        descend(settings, rates, each, gradient, None)


@compiled
def _set_rates(settings: Optimizer, rates: Tensor, count: Tensor) -> None:
    rates.copy_(torch.stack(rates_after(settings, count.double())))


@compiled
def _count_step(count: Tensor, position: Tensor, loss_sum: Tensor, loss: Tensor) -> None:
    count += 1
    position += 1
    loss_sum += loss
