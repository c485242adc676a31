"""Tuned mode: resident data, and groups of steps compiled ahead of time."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from figbench.backend.interface import Setup, TunedTrainer
from figbench.backend.rewrite import rewritten
from figbench.plan.schedule import Schedule
from figbench.portable import Array
from figbench.spec.layers import Dropout
from figbench_jax import device
from figbench_jax.cpu_forms import CpuForms
from figbench_jax.layers import TunedNetwork, dropout
from figbench_jax.step import Carry, Step, warp_and_scale
from figbench_jax.trainer import JaxTrainer


class Resident(NamedTuple):
    """Passed as an argument, because arrays that a function closes over become constants."""

    pictures: jax.Array
    offset: jax.Array


class Tuned(JaxTrainer, TunedTrainer):
    def __init__(self, setup: Setup) -> None:
        device.prepare_tuned(setup)
        self._workload, self._platform = setup.workload, setup.platform
        nodes, rewrites = rewritten(setup.workload)
        network = TunedNetwork(
            nodes, device.compute_type(setup.precision), forms=CpuForms.of(setup)
        )
        super().__init__(Step(setup.workload, network))
        self.data = Resident(jnp.asarray(setup.dataset.pictures), jnp.asarray(setup.dataset.offset))
        self._group_length = setup.steps_per_call
        self._compiled: Any = None
        how = "scanned-epoch" if self._group_length > 1 else "jitted-step"
        self.choices = (*rewrites, *network.choices(), how, *device.choices(setup, "tuned"))

    def run(self, schedule: Schedule, ready: Callable[[], None]) -> float:
        groups = jax.block_until_ready(jax.device_put(schedule.in_groups(self._group_length)))

        def steps(carry: Carry) -> Carry:
            if self._compiled is None:
                # Ahead of time, so that a changed shape is an error and never a silent compile.
                jitted = device.tuned_jit(self._platform, self.take_group, donate=True)
                self._compiled = jitted.lower(carry, self.data, groups[0]).compile()
            ready()
            for group in groups:
                carry = self._compiled(carry, self.data, group)
            return carry

        return self._advance(steps) / schedule.steps

    def take_group(self, carry: Carry, data: Resident, steps: Schedule) -> Carry:
        """The last steps of a group may be idle."""

        def take(carry: Carry, step: Schedule) -> Carry:
            x = self._batch(data, step)
            return self._step(carry, x, step.labels, step.keys, lambda a: (a * step.weights).sum())

        def unless_idle(carry: Carry, step: Schedule) -> tuple[Carry, None]:
            # A select fuses into the update, where a `cond` would ask the host at every step.
            choose = partial(jnp.where, step.weights[0] > 0)
            return jax.tree.map(choose, take(carry, step), carry), None

        if steps.steps == 1:
            return take(carry, steps.select(0))
        return jax.lax.scan(unless_idle, carry, steps)[0]

    def inputs(self, step: Schedule) -> tuple[Array, list[Array]]:
        step = jax.device_put(step)
        x = self._batch(self.data, step)
        masks = []
        for node in self._workload.dropouts:
            assert isinstance(node.layer, Dropout)
            ones = jnp.ones((len(x), *node.input_shape))
            masks.append(dropout(ones, step.keys[node.dropouts_before], node.layer.rate) != 0)
        return np.asarray(x), [np.asarray(mask) for mask in masks]

    def _batch(self, data: Resident, step: Schedule) -> jax.Array:
        warps = step.warps if self._workload.augmentation else None
        return warp_and_scale(data.offset, data.pictures[step.indices], warps)
