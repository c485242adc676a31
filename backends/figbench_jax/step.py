"""The training step as a pure function."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from figbench.backend import pooling
from figbench.backend.interface import Platform
from figbench.backend.rewrite import rewritten
from figbench.plan.schedule import Schedule
from figbench.plan.warps import source_pixels
from figbench.spec.optimizers import MAX_NORM_EPSILON, Adam, Optimizer
from figbench.spec.workload import Workload
from figbench_jax.layers import Network, Params


class Carry(NamedTuple):
    params: Params
    optimizer_state: Any
    loss_sum: Array


class Resident(NamedTuple):
    """Passed as an argument, because arrays that a function closes over become constants."""

    pictures: Array
    offset: Array


class Step:
    def __init__(self, workload: Workload, platform: Platform) -> None:
        self._workload = workload
        nodes, rewrites = rewritten(workload)
        self.choices = (*rewrites, *pooling.choices(nodes))
        self.network = Network(nodes, on_cpu=platform == "cpu")
        self.optimizer, self.slot_names = _lower_optimizer(workload.optimizer)

    def group(self, carry: Carry, data: Resident, steps: Schedule) -> Carry:
        """Take a group of steps, of which the last may be idle."""
        if steps.steps == 1:
            return self._step(carry, data, steps.select(0))

        def unless_idle(carry: Carry, step: Schedule) -> tuple[Carry, None]:
            # A select fuses into the update, where a `cond` would ask the host at every step.
            choose = partial(jnp.where, step.weights[0] > 0)
            return jax.tree.map(choose, self._step(carry, data, step), carry), None

        return jax.lax.scan(unless_idle, carry, steps)[0]

    def batch(self, data: Resident, step: Schedule) -> Array:
        """float32 (batch, height, width, channels)."""
        x = data.pictures[step.indices]
        if self._workload.augmentation:
            count, height, width, channels = x.shape
            sources = source_pixels(step.warps, jnp.arange(height), jnp.arange(width), jnp)
            x = jax.vmap(lambda pixels, at: pixels[at])(x.reshape(count, -1, channels), sources)
        batch: Array = (x - data.offset) / 255
        return batch

    def _step(self, carry: Carry, data: Resident, step: Schedule) -> Carry:
        loss, grads = jax.value_and_grad(self._loss)(carry.params, self.batch(data, step), step)
        updates, optimizer_state = self.optimizer.update(grads, carry.optimizer_state)
        params = self.network.flat(optax.apply_updates(carry.params, updates))
        limits = [parameter.max_norm for parameter in self._workload.parameters]
        constrained = self.network.tree(list(map(_constrain, params, limits)))
        return Carry(constrained, optimizer_state, carry.loss_sum + loss)

    def _loss(self, params: Params, x: Array, step: Schedule) -> Any:
        logits: Any = self.network.apply({"params": params}, x, step.keys)
        if self._workload.binary:
            losses = optax.sigmoid_binary_cross_entropy(logits[:, 0], step.labels)
        else:
            losses = optax.softmax_cross_entropy_with_integer_labels(logits, step.labels)
        return (losses * step.weights).sum()


def _lower_optimizer(settings: Optimizer) -> tuple[Any, tuple[str, ...]]:
    """The transformation, and optax's names for the spec's slots."""
    if isinstance(settings, Adam):
        adam = optax.adam(settings.rate, settings.beta1, settings.beta2, settings.epsilon)
        return adam, ("mu", "nu")
    scale = optax.scale_by_learning_rate(settings.rate_at)
    if not settings.momentum:
        return scale, ()
    # `optax.sgd` applies the rate after the momentum; the spec has it inside the velocity.
    return optax.chain(scale, optax.trace(settings.momentum)), ("trace",)


def _constrain(kernel: Array, limit: float | None) -> Array:
    if limit is None:
        return kernel
    norm = jnp.sqrt(jnp.square(kernel).sum(axis=0))
    return kernel * (jnp.minimum(norm, limit) / (MAX_NORM_EPSILON + norm))
