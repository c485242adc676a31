"""Stock mode: the loop of PyTorch's tutorials, run eagerly."""

import math
from collections.abc import Callable
from typing import Any, assert_never

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader

from figbench.backend.feed import HostBatches
from figbench.backend.interface import Setup, Trainer
from figbench.backend.srelu import srelu
from figbench.plan.schedule import Schedule
from figbench.plan.state import State
from figbench.spec import layers
from figbench.spec.layers import Window
from figbench.spec.workload import Node
from figbench_torch.device import allocator_peak_bytes, autocast, prepare
from figbench_torch.network import losses, warp_and_scale
from figbench_torch.optimizer import Optimizer


class Stock(Trainer):
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._device = prepare(setup.platform, setup.precision)
        self._on_card = setup.platform == "cuda"
        with self._device:
            self._model = nn.Sequential(*map(_lower, setup.workload.nodes))
            self._offset = torch.as_tensor(setup.dataset.offset)
        self._optimizer = Optimizer(setup.workload, self._model.parameters(), _keras_view, "stock")
        self.choices = ("host-batches", "eager")

    def load(self, state: State) -> None:
        self._optimizer.load(state)

    def read(self) -> State:
        return self._optimizer.read()

    def run(self, schedule: Schedule, ready: Callable[[], None]) -> float:
        batches: Any = HostBatches(self._setup, schedule)
        loader: Any = DataLoader(batches, batch_size=None, pin_memory=self._on_card)
        torch.manual_seed(batches.seed)
        torch.get_device_module(self._device).synchronize()
        ready()
        loss_sum = 0.0
        for inputs, labels in loader:
            x = warp_and_scale(self._offset, *(tensor.to(self._device) for tensor in inputs))
            with autocast(self._setup.platform, self._setup.precision):
                logits = self._model(x.permute(0, 3, 1, 2))
            loss = losses(logits, labels.to(self._device)).mean()
            self._optimizer.step(loss)
            loss_sum += loss.item()  # queued after the update, so this waits for the whole step
        return loss_sum / schedule.steps

    def allocator_peak_bytes(self) -> int | None:
        return allocator_peak_bytes(self._device)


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


def _keras_view(tensor: Tensor) -> Tensor:
    return tensor.permute(2, 3, 1, 0) if tensor.ndim == 4 else tensor.movedim(0, -1)
