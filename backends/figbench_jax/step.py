"""The training step as a pure function, for both modes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from figbench.plan.warps import source_pixels
from figbench.spec.optimizers import MAX_NORM_EPSILON, Adam, Optimizer
from figbench.spec.workload import Workload
from figbench_jax.layers import Network, Params


class Carry(NamedTuple):
    params: Params
    optimizer_state: Any
    loss_sum: Array


class Step:
    def __init__(self, workload: Workload, network: Network) -> None:
        self._limits = [parameter.max_norm for parameter in workload.parameters]
        self.network = network
        self.optimizer, self.slot_names = _lower_optimizer(workload.optimizer)

    def __call__(
        self, carry: Carry, x: Array, labels: Array, keys: Array, mean: Callable[[Array], Array]
    ) -> Carry:
        def loss_of(params: Params) -> Array:
            logits: Any = self.network.apply({"params": params}, x, keys)
            return mean(_losses(logits.astype(jnp.float32), labels))

        loss, grads = jax.value_and_grad(loss_of)(carry.params)
        updates, optimizer_state = self.optimizer.update(grads, carry.optimizer_state)
        params = self.network.flat(optax.apply_updates(carry.params, updates))
        constrained = self.network.tree(list(map(_constrain, params, self._limits)))
        return Carry(constrained, optimizer_state, carry.loss_sum + loss)


def warp_and_scale(offset: Array, x: Array, warps: Array | None = None) -> Array:
    """From uint8 to float32, both (batch, height, width, channels)."""
    if warps is not None:
        count, height, width, channels = x.shape
        sources = source_pixels(warps, jnp.arange(height), jnp.arange(width), jnp)
        x = jax.vmap(lambda pixels, at: pixels[at])(x.reshape(count, -1, channels), sources)
    return (x - offset) / 255


def _losses(logits: Array, labels: Array) -> Any:
    if logits.shape[1] == 1:
        return optax.sigmoid_binary_cross_entropy(logits[:, 0], labels)
    return optax.softmax_cross_entropy_with_integer_labels(logits, labels)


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
