"""PyTorch's optimizers, arranged to follow the spec's formulas."""

import math
from collections.abc import Callable, Iterable, Mapping

import torch
from torch import Tensor, nn

from figbench.backend.interface import Mode
from figbench.spec import optimizers
from figbench.spec.optimizers import Adam
from figbench.spec.workload import Workload
from figbench_torch.compiling import fused
from figbench_torch.state import HeldState
from figbench_torch.updates import limit_norm, rates_after

Update = Callable[[optimizers.Optimizer, Tensor, list[Tensor]], None]
"""Takes the first three arguments of `descend`."""

_ALREADY_SCALED = torch.tensor([-1.0, 1.0])


class Optimizer(HeldState):
    def __init__(
        self,
        workload: Workload,
        parameters: Iterable[nn.Parameter],
        keras_view: Callable[[Tensor], Tensor],
        mode: Mode,
        own_updates: Mapping[Tensor, Update] | None = None,
    ) -> None:
        """`own_updates` has the kernels for which the backward pass leaves no gradient."""
        super().__init__(workload, parameters, keras_view, counters=[])
        self._tuned, self._own_updates = mode == "tuned", own_updates or {}
        self._constrain = fused(_constrain) if self._tuned else _constrain
        self._settings = settings = workload.optimizer
        # With None, PyTorch chooses an implementation by the device. It counts steps on the host.
        params, is_fused = self._params, self._tuned or None
        self._optimizer: torch.optim.Optimizer
        if isinstance(settings, Adam):
            betas = (settings.beta1, settings.beta2)
            self._optimizer = torch.optim.Adam(
                params, settings.rate, betas, settings.epsilon, fused=is_fused
            )
            self._counters = [torch.zeros((), device="cpu") for _ in params]
            state = {"step": self._counters, "exp_avg": self.slots[0], "exp_avg_sq": self.slots[1]}
        else:
            # The spec has the rate inside the velocity, so `step` scales the gradient instead.
            self._optimizer = torch.optim.SGD(params, 1.0, settings.momentum, fused=is_fused)
            self._optimizer.param_groups[0]["lr"] = -1.0  # so that it adds the velocity
            self._counters = [torch.zeros((), dtype=torch.int64, device="cpu")]
            state = {"momentum_buffer": self.slots[0]} if self.slots else {}
        for name, tensors in state.items():
            for param, tensor in zip(params, tensors, strict=True):
                self._optimizer.state[param][name] = tensor

    def step(self, loss: Tensor) -> None:
        if isinstance(settings := self._settings, Adam):
            loss.backward()
        else:
            rate = -settings.rate_at(self._counters[0])
            if self._tuned:
                loss.backward(rate)
            else:
                (loss * rate).backward()
            self._counters[0] += 1
        self._optimizer.step()
        self._optimizer.zero_grad()
        for index, param in enumerate(self._params):
            if update := self._own_updates.get(param):
                update(settings, self._next_rates(index), self.held[param])
            if (limit := self.limits[index]) is not None:
                self._constrain(self._keras_view(param.detach()), limit)

    def _next_rates(self, index: int) -> Tensor:
        if not isinstance(self._settings, Adam):
            return _ALREADY_SCALED
        rates = rates_after(self._settings, int(self._counters[index]))
        self._counters[index] += 1
        return torch.tensor(rates)


def _constrain(kernel: Tensor, limit: float) -> None:
    # Inductor sums a column at a time, which is quick only if its rows stay in the cache.
    squares = kernel.unflatten(0, (-1, math.gcd(len(kernel), 16))).square().sum(1).sum(0)
    limit_norm(kernel, squares, limit)
