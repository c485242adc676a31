"""Stock mode: the loop of flax's tutorials, with one jitted step a batch."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import optax

from figbench.backend.feed import HostBatch, HostBatches
from figbench.backend.interface import Setup
from figbench.backend.tracing import TraceGuard
from figbench.plan.schedule import Schedule
from figbench_jax import device
from figbench_jax.layers import Network
from figbench_jax.step import Carry, Step, warp_and_scale
from figbench_jax.trainer import JaxTrainer


class Stock(JaxTrainer):
    def __init__(self, setup: Setup) -> None:
        device.prepare(setup.platform, setup.precision)
        network = Network(setup.workload.nodes, device.compute_type(setup.precision))
        super().__init__(Step(setup.workload, network))
        self._setup, self._guard = setup, TraceGuard()
        self._offset = jnp.asarray(setup.dataset.offset)
        self._train_step = jax.jit(self._take, donate_argnums=0)
        self.choices = ("host-batches", "jitted-step", *device.choices(setup, "stock"))

    def run(self, schedule: Schedule, ready: Callable[[], None]) -> float:
        batches = HostBatches(self._setup, schedule)
        key = jax.random.key(batches.seed)

        def steps(carry: Carry) -> Carry:
            ready()
            for position in range(len(batches)):
                carry = self._train_step(carry, batches[position], self._offset, key)
            return carry

        with self._guard.running(batches.sizes):
            return self._advance(steps) / schedule.steps

    def _take(self, carry: Carry, batch: HostBatch, offset: jax.Array, key: jax.Array) -> Carry:
        self._guard.tracing()
        inputs, labels = jax.tree.map(jnp.asarray, batch)
        key = jax.random.fold_in(key, optax.tree.get(carry.optimizer_state, "count"))
        return self._step(carry, warp_and_scale(offset, *inputs), labels, key, jnp.mean)
