"""The spec's layers in flax."""

from typing import Any, assert_never

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from figbench.backend import pooling
from figbench.backend.srelu import srelu, srelu_gradients
from figbench.plan.masks import keep_mask
from figbench.spec import layers
from figbench.spec.layers import Window
from figbench.spec.workload import Node

Params = dict[str, dict[str, Any]]


class Network(nn.Module):
    nodes: tuple[Node, ...]
    on_cpu: bool

    @nn.compact
    def __call__(self, x: Array, keys: Array) -> Array:
        for index, node in enumerate(self.nodes):
            x = _apply(node, _name(index), x, keys, self.on_cpu)
        return x

    @nn.nowrap
    def tree(self, arrays: list[Any]) -> Params:
        """The plan's list of parameters as flax's tree. Their layouts are the same."""
        remaining = iter(arrays)
        return {
            _name(index): {parameter.name: next(remaining) for parameter in node.parameters}
            for index, node in enumerate(self.nodes)
            if node.parameters
        }

    @nn.nowrap
    def flat(self, tree: Params) -> list[Any]:
        return [
            tree[_name(index)][parameter.name]
            for index, node in enumerate(self.nodes)
            for parameter in node.parameters
        ]


def _name(index: int) -> str:
    return f"layer{index}"


def _apply(node: Node, name: str, x: Array, keys: Array, on_cpu: bool) -> Any:
    match layer := node.layer:
        case layers.Conv():
            window = layer.window(node.input_shape)
            return nn.Conv(layer.filters, window.size, window.stride, window.padding, name=name)(x)
        case layers.Dense():
            return nn.Dense(layer.units, name=name)(x)
        case layers.ReLU():
            return nn.relu(x)
        case layers.SReLU():
            return SReLU(node, on_cpu, name=name)(x)
        case layers.MaxPool():
            return _max_pool(x, layer.window(node.input_shape))
        case layers.GlobalAveragePool():
            return x.mean(axis=(1, 2))
        case layers.Flatten():
            return x.reshape(len(x), -1)
        case layers.Dropout():
            return dropout(x, keys[node.dropouts_before], layer.rate)
        case _:
            assert_never(layer)


def dropout(x: Array, key: Array, rate: float) -> Array:
    index = jnp.arange(x.size, dtype=jnp.int32).reshape(x.shape)
    return jnp.where(keep_mask(index, key, rate, jnp), x * (1 / (1 - rate)), 0)


def _max_pool(x: Array, window: Window) -> Any:
    if not pooling.unrolls(window):
        return nn.max_pool(x, window.size, window.stride, window.padding)
    shape = x.shape

    def pool(x: Array) -> Any:
        y, winner = pooling.max_pool(x, window, jnp)
        return y, lambda dy: pooling.max_pool_gradient(dy, winner, shape, window, jnp)

    return jax.custom_gradient(pool)(x)


class SReLU(nn.Module):
    node: Node
    on_cpu: bool

    @nn.compact
    def __call__(self, x: Array) -> Any:
        # The plan supplies the values, so the initialiser only declares the shape.
        params = [self.param(p.name, nn.initializers.zeros, p.shape) for p in self.node.parameters]

        def activate(x: Array, params: tuple[Array, ...]) -> Any:
            return srelu(x, params, jnp), lambda dy: srelu_gradients(
                x, params, dy, jnp, self.on_cpu
            )

        return jax.custom_gradient(activate)(x, tuple(params))
