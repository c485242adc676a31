"""Tuned mode: the loop that repeats the training step."""

from collections.abc import Callable

import torch

import figbench_torch.code_store  # noqa: F401  (now, while a worker may be waiting for its turn)
from figbench.backend.interface import Setup, TunedTrainer
from figbench.plan.schedule import Schedule
from figbench.plan.state import State, initial_state
from figbench.portable import Array
from figbench_torch.device import allocator_peak_bytes, prepare_tuned
from figbench_torch.graphs import capture
from figbench_torch.layers import Dropout
from figbench_torch.overlapped import OverlappedStep
from figbench_torch.step import EagerStep


class Tuned(TunedTrainer):
    def __init__(self, setup: Setup) -> None:
        self._workload = setup.workload
        self._device = prepare_tuned(setup.platform, setup.precision)
        on_card = setup.platform == "cuda"
        form = OverlappedStep if setup.whole_step else EagerStep
        self._step = step = form(setup, self._device)
        self._take_step: Callable[[], None] = step
        self.choices = step.choices
        if on_card:
            self.load(initial_state(setup.workload, seed=0))
            self._take_step = capture(step, rewind=step.position.zero_)
            self.choices += ("cuda-graph",)
        self._has_run = False

    def load(self, state: State) -> None:
        self._step.state.load(state)

    def read(self) -> State:
        return self._step.state.read()

    def run(self, schedule: Schedule, ready: Callable[[], None]) -> float:
        step = self._step
        for buffer, array in zip(step.schedule, schedule, strict=True):
            buffer[: schedule.steps].copy_(torch.from_numpy(array))
        step.position.zero_()
        step.loss_sum.zero_()
        torch.get_device_module(self._device).synchronize()
        with torch.compiler.set_stance("fail_on_recompile" if self._has_run else "default"):
            ready()
            for _ in range(schedule.steps):
                self._take_step()
        self._has_run = True
        return step.loss_sum.item() / schedule.steps  # the last thing queued, so this waits for all

    @torch.no_grad()
    def inputs(self, step: Schedule) -> tuple[Array, list[Array]]:
        row = Schedule(*(torch.as_tensor(array, device=self._device) for array in step))
        network = self._step.network
        x = network.batch(row.indices, row.warps)
        dropouts = [layer for layer in network.layers if isinstance(layer, Dropout)]
        masks = [
            dropout(x.new_ones(len(x), *node.input_shape), row.keys) != 0
            for dropout, node in zip(dropouts, self._workload.dropouts, strict=True)
        ]
        return x.cpu().numpy(), [mask.cpu().numpy() for mask in masks]

    def allocator_peak_bytes(self) -> int | None:
        return allocator_peak_bytes(self._device)
