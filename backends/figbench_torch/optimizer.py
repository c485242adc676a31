"""PyTorch's optimizers, arranged to follow the spec's formulas."""

import math
from collections.abc import Callable, Iterable, Mapping

import torch
from torch import Tensor, nn
from torch.optim.adam import adam
from torch.optim.sgd import sgd

from figbench.backend.interface import Mode
from figbench.spec.optimizers import Adam
from figbench.spec.workload import Workload
from figbench_torch.layers import fused
from figbench_torch.state import HeldState
from figbench_torch.updates import limit_norm

GradientBlocks = Callable[[], Iterable[tuple[slice, Tensor]]]


class Optimizer(HeldState):
    def __init__(
        self,
        workload: Workload,
        parameters: Iterable[nn.Parameter],
        keras_view: Callable[[Tensor], Tensor],
        mode: Mode,
        by_blocks: Mapping[nn.Parameter, GradientBlocks] | None = None,
    ) -> None:
        """`by_blocks` has the kernels for which the backward pass leaves no gradient."""
        super().__init__(workload, parameters, keras_view, counters=[])
        self._tuned, self._by_blocks = mode == "tuned", by_blocks or {}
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
            # PyTorch subtracts its buffer where the spec adds the velocity.
            self._optimizer = torch.optim.SGD(params, 1.0, settings.momentum, fused=is_fused)
            self._counters = [torch.zeros((), dtype=torch.int64, device="cpu")]
            self._slot_sign = -1
            state = {"momentum_buffer": self.slots[0]} if self.slots else {}
        for name, tensors in state.items():
            for param, tensor in zip(params, tensors, strict=True):
                self._optimizer.state[param][name] = tensor

    def step(self, loss: Tensor) -> None:
        if isinstance(self._settings, Adam):
            loss.backward()
        else:
            rate = self._settings.rate_at(self._counters[0])
            if self._tuned:
                loss.backward(rate)
            else:
                (loss * rate).backward()
            self._counters[0] += 1
        self._optimizer.step()
        self._optimizer.zero_grad()
        for kernel, blocks in self._by_blocks.items():
            self._step_by_blocks(kernel, blocks)
        for param, limit in zip(self._params, self.limits, strict=True):
            if limit is not None:
                self._constrain(self._keras_view(param.detach()), limit)

    @torch.no_grad()
    def _step_by_blocks(self, kernel: Tensor, blocks: GradientBlocks) -> None:
        """The whole gradient, which is as large as the kernel, then never exists."""
        state, group = self._optimizer.state[kernel], self._optimizer.param_groups[0]
        common = {key: group[key] for key in ("lr", "weight_decay", "maximize", "fused")}
        for rows, gradient in blocks():
            if isinstance(settings := self._settings, Adam):
                adam(
                    [kernel[rows]],
                    [gradient],
                    [state["exp_avg"][rows]],
                    [state["exp_avg_sq"][rows]],
                    max_exp_avg_sqs=[],
                    state_steps=[state["step"].clone()],  # which `adam` advances
                    beta1=settings.beta1,
                    beta2=settings.beta2,
                    eps=settings.epsilon,
                    amsgrad=False,
                    **common,
                )
            else:
                velocity = state["momentum_buffer"][rows] if self.slots else None
                momentum = {key: group[key] for key in ("momentum", "dampening", "nesterov")}
                sgd([kernel[rows]], [gradient], [velocity], **momentum, **common)
        if "step" in state:
            state["step"] += 1


def _constrain(kernel: Tensor, limit: float) -> None:
    # Inductor sums a column at a time, which is quick only if its rows stay in the cache.
    squares = kernel.unflatten(0, (-1, math.gcd(len(kernel), 16))).square().sum(1).sum(0)
    limit_norm(kernel, squares, limit)
