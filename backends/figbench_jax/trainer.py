"""Compiling the step once, and running schedules through it."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from figbench.backend.interface import Setup
from figbench.plan.schedule import Schedule
from figbench.plan.state import State
from figbench.portable import Array
from figbench.spec.layers import Dropout
from figbench_jax import device
from figbench_jax.layers import Params, dropout
from figbench_jax.step import Carry, Resident, Step


class JaxTrainer:
    def __init__(self, setup: Setup) -> None:
        device.prepare(setup.platform, setup.precision)
        self._workload = setup.workload
        self._step = Step(setup.workload, setup.platform)
        self._data = Resident(
            jnp.asarray(setup.dataset.pictures), jnp.asarray(setup.dataset.offset)
        )
        self._group_length = setup.steps_per_call
        self._compiled: Any = None
        self._params: Params = {}
        self._optimizer_state: Any = None
        how = "scanned-epoch" if self._group_length > 1 else "jitted-step"
        self.choices: tuple[str, ...] = (*self._step.choices, how)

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

    def run(self, schedule: Schedule, ready: Callable[[], None]) -> float:
        groups = jax.device_put(schedule.in_groups(self._group_length))
        carry = Carry(self._params, self._optimizer_state, jnp.zeros(()))
        if self._compiled is None:
            # Ahead of time, so that a changed shape is an error and never a silent compile.
            group = jax.jit(self._step.group, donate_argnums=0)
            self._compiled = group.lower(carry, self._data, groups[0]).compile()
        jax.block_until_ready((carry, groups))
        ready()
        for steps in groups:
            carry = self._compiled(carry, self._data, steps)
        self._params, self._optimizer_state, loss_sum = jax.block_until_ready(carry)
        return float(loss_sum) / schedule.steps

    def inputs(self, step: Schedule) -> tuple[Array, list[Array]]:
        step = jax.device_put(step)
        x = self._step.batch(self._data, step)
        masks = []
        for node in self._workload.dropouts:
            assert isinstance(node.layer, Dropout)
            ones = jnp.ones((len(x), *node.input_shape))
            masks.append(dropout(ones, step.keys[node.dropouts_before], node.layer.rate) != 0)
        return np.asarray(x), [np.asarray(mask) for mask in masks]

    def allocator_peak_bytes(self) -> int | None:
        return device.allocator_peak_bytes()
