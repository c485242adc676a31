"""Parameters and their optimizer's tensors, as the plan's `State` loads and reads them."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor

from figbench.plan.state import State
from figbench.portable import Array
from figbench.spec.workload import Workload
from figbench_torch.native import assign


class HeldState:
    """All state is made here and then changed in place, since a CUDA graph holds its addresses."""

    def __init__(
        self,
        workload: Workload,
        params: Iterable[Tensor],
        keras_view: Callable[[Tensor], Tensor],
        counters: list[Tensor],
    ) -> None:
        self._params, self._keras_view, self._counters = list(params), keras_view, counters
        self.limits = [parameter.max_norm for parameter in workload.parameters]
        self.slots = [
            [torch.zeros_like(param) for param in self._params]
            for _ in range(workload.optimizer.slots)
        ]
        self.held = {p: [p.detach(), *s] for p, *s in zip(self._params, *self.slots, strict=True)}
        """Each parameter with its slots, as `descend` takes them."""

    @torch.no_grad()
    def load(self, state: State) -> None:
        for tensors, arrays in zip(
            (self._params, *self.slots), (state.params, *state.slots), strict=True
        ):
            assign(map(self._keras_view, tensors), arrays)
        for counter in self._counters:
            counter.fill_(state.steps_taken)

    def read(self) -> State:
        params, *slots = ([*map(self._to_host, each)] for each in (self._params, *self.slots))
        return State(params, slots, int(self._counters[0]))

    def _to_host(self, tensor: Tensor) -> Array:
        view = self._keras_view(tensor.detach())
        return view.to("cpu", copy=True, memory_format=torch.contiguous_format).numpy()
