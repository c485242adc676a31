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
        self._slot_sign = 1
        self.limits = [parameter.max_norm for parameter in workload.parameters]
        self.slots = [
            [torch.zeros_like(param) for param in self._params]
            for _ in range(workload.optimizer.slots)
        ]

    @torch.no_grad()
    def load(self, state: State) -> None:
        for tensors, arrays in zip(
            (self._params, *self.slots), (state.params, *state.slots), strict=True
        ):
            assign(map(self._keras_view, tensors), arrays)
        if self._slot_sign < 0:
            for slot in self.slots:
                for tensor in slot:
                    tensor.neg_()
        for counter in self._counters:
            counter.fill_(state.steps_taken)

    def read(self) -> State:
        slots = [[self._to_host(each, self._slot_sign) for each in slot] for slot in self.slots]
        params = [self._to_host(param, 1) for param in self._params]
        return State(params, slots, int(self._counters[0]))

    def _to_host(self, tensor: Tensor, sign: int) -> Array:
        return (self._keras_view(tensor.detach()).cpu() * sign).contiguous().numpy()
