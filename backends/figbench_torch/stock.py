"""Stock mode: the loop of PyTorch's tutorials, run eagerly."""

from collections.abc import Callable
from typing import Any

import torch
from torch.utils.data import DataLoader

from figbench.backend.feed import HostBatches
from figbench.backend.interface import Setup, Trainer
from figbench.backend.rewrite import SUBSAMPLE, rewritten
from figbench.plan.schedule import Schedule
from figbench.plan.state import State
from figbench_torch.device import allocator_peak_bytes, autocast, prepare
from figbench_torch.native import keras_view, sequential
from figbench_torch.network import losses, warp_and_scale
from figbench_torch.optimizer import Optimizer


class Stock(Trainer):
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._device = prepare(setup.platform, setup.precision)
        self._on_card = setup.platform == "cuda"
        nodes, rewrites = rewritten(setup.workload, only=SUBSAMPLE)
        with self._device:
            self._model = sequential(nodes)
            self._offset = torch.as_tensor(setup.dataset.offset)
        self._optimizer = Optimizer(setup.workload, self._model.parameters(), keras_view, "stock")
        self.choices = ("host-batches", "eager", *rewrites)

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
