"""Tuned mode's training step: what every form has, and the form for a CPU."""

from functools import partial

import torch

from figbench.backend.interface import Setup
from figbench.backend.rewrite import rewritten
from figbench.plan.schedule import Schedule, epoch_schedule
from figbench_torch import cpu_layers, layers
from figbench_torch.cpu_dense import Dense
from figbench_torch.network import Network
from figbench_torch.optimizer import Optimizer, Update
from figbench_torch.state import HeldState


class Step:
    """Each call trains on the next row of `schedule`. It reads nothing from the host and changes
    no shape or address, so it can be captured once and replayed."""

    state: HeldState

    def __init__(self, setup: Setup, device: torch.device) -> None:
        nodes, self.choices = rewritten(setup.workload)
        by_parts = partial(cpu_layers.lower, batch=setup.workload.batch, precision=setup.precision)
        with device:
            self.network = Network(
                setup, map(layers.lower if setup.whole_step else by_parts, nodes)
            )
            # Any epoch will do: it gives the buffers their shapes, and valid rows to warm up on.
            epoch = epoch_schedule(setup.workload, setup.dataset.labels, seed=0, epoch=0)
            self.schedule = Schedule(*map(torch.as_tensor, epoch))
            self.position = torch.zeros(1, dtype=torch.int64)
            self.loss_sum = torch.zeros(())

    def __call__(self) -> None:
        raise NotImplementedError

    def next_row(self) -> Schedule:
        return Schedule(*(array.index_select(0, self.position)[0] for array in self.schedule))


class EagerStep(Step):
    """On a CPU the layers compile their own parts, which Inductor does better than the whole."""

    state: Optimizer

    def __init__(self, setup: Setup, device: torch.device) -> None:
        super().__init__(setup, device)
        self.choices += (*cpu_layers.choices(self.network.layers), "compiled-elementwise")
        large = [layer for layer in self.network.layers if isinstance(layer, Dense)]
        updates: dict[torch.Tensor, Update] = {layer.kernel: layer.update for layer in large}
        self.choices += ("updates-by-blocks",) * bool(updates)
        self.state = Optimizer(
            setup.workload, self.network.parameters(), layers.keras_view, "tuned", updates
        )

    def __call__(self) -> None:
        loss = self.network(self.next_row())
        self.state.step(loss)
        self.loss_sum += loss.detach()
        self.position += 1
