"""The state that a JAX trainer holds between calls, in either mode."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from figbench.backend.interface import Trainer
from figbench.plan.state import State
from figbench_jax import device
from figbench_jax.layers import Params
from figbench_jax.step import Carry, Step


class JaxTrainer(Trainer):
    def __init__(self, step: Step) -> None:
        self._step = step
        self._params: Params = {}
        self._optimizer_state: Any = None

    def load(self, state: State) -> None:
        self._params, self._optimizer_state = {}, None  # so that the device never holds two states
        params, *slots = (
            self._step.network.tree([jnp.array(array) for array in arrays])
            for arrays in (state.params, *state.slots)
        )
        self._params = params
        self._optimizer_state = optax.tree.set(
            jax.eval_shape(self._step.optimizer.init, params),
            count=jnp.int32(state.steps_taken),
            **dict(zip(self._step.slot_names, slots, strict=True)),
        )

    def read(self) -> State:
        slots = [optax.tree.get(self._optimizer_state, name) for name in self._step.slot_names]
        # Copies, because a live NumPy view of a JAX array blocks its donation.
        params, *arrays = (
            [np.array(array) for array in self._step.network.flat(tree)]
            for tree in (self._params, *slots)
        )
        return State(params, arrays, int(optax.tree.get(self._optimizer_state, "count")))

    def allocator_peak_bytes(self) -> int | None:
        return device.allocator_peak_bytes()

    def _advance(self, steps: Callable[[Carry], Carry]) -> float:
        """Let `steps` consume the state, wait for the new one, and return the sum of losses."""
        carry = jax.block_until_ready(Carry(self._params, self._optimizer_state, jnp.zeros(())))
        self._params, self._optimizer_state, loss_sum = jax.block_until_ready(steps(carry))
        return float(loss_sum)
