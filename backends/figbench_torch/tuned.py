"""Tuned mode: the compiled training step, and the loop that repeats it."""

from collections.abc import Callable

import torch

from figbench.backend.interface import Setup, TunedTrainer
from figbench.backend.rewrite import rewritten
from figbench.plan.schedule import Schedule, epoch_schedule
from figbench.plan.state import State, initial_state
from figbench.portable import Array
from figbench_torch import cpu_layers
from figbench_torch.device import allocator_peak_bytes, capture, prepare_tuned
from figbench_torch.layers import Dropout, fused, keras_view
from figbench_torch.network import Network
from figbench_torch.optimizer import Optimizer


class Step:
    """Each call trains on the next row of `schedule`. It reads nothing from the host and changes
    no shape or address, so it can be captured once and replayed."""

    def __init__(self, setup: Setup, device: torch.device) -> None:
        nodes, self.rewrites = rewritten(setup.workload)
        with device:
            self.network = Network(setup, nodes)
            # Any epoch will do: it gives the buffers their shapes, and valid rows to warm up on.
            epoch = epoch_schedule(setup.workload, setup.dataset.labels, seed=0, epoch=0)
            self.schedule = Schedule(*map(torch.as_tensor, epoch))
            self.position = torch.zeros(1, dtype=torch.int64)
            self.loss_sum = torch.zeros(())
        self.optimizer = Optimizer(setup.workload, self.network.parameters(), keras_view, "tuned")
        # On a CPU the layers compile their own parts, which Inductor does better than the whole.
        self._loss = fused(self._next_loss) if setup.whole_step else self._next_loss

    def __call__(self) -> None:
        loss = self._loss()
        self.optimizer.step(loss)
        self.loss_sum += loss.detach()
        self.position += 1

    def _next_loss(self) -> torch.Tensor:
        row = Schedule(*(array.index_select(0, self.position)[0] for array in self.schedule))
        loss: torch.Tensor = self.network(row)
        return loss


class Tuned(TunedTrainer):
    def __init__(self, setup: Setup) -> None:
        self._workload = setup.workload
        self._device = prepare_tuned(setup.platform, setup.precision)
        on_card = setup.platform == "cuda"
        self._step = step = Step(setup, self._device)
        self._take_step: Callable[[], None] = step
        if on_card:
            self.load(initial_state(setup.workload, seed=0))
            self._take_step = capture(step, rewind=step.position.zero_)
        compiled = "compiled-loss" if setup.whole_step else "compiled-elementwise"
        replayed = ("cuda-graph",) if on_card else ()
        self.choices = (
            *step.rewrites,
            *cpu_layers.choices(step.network.layers),
            compiled,
            *replayed,
        )
        self._stance = "default"

    def load(self, state: State) -> None:
        self._step.optimizer.load(state)

    def read(self) -> State:
        return self._step.optimizer.read()

    def run(self, schedule: Schedule, ready: Callable[[], None]) -> float:
        step = self._step
        for buffer, array in zip(step.schedule, schedule, strict=True):
            buffer[: schedule.steps].copy_(torch.from_numpy(array))
        step.position.zero_()
        step.loss_sum.zero_()
        torch.get_device_module(self._device).synchronize()
        with torch.compiler.set_stance(self._stance):
            ready()
            for _ in range(schedule.steps):
                self._take_step()
        self._stance = "fail_on_recompile"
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
