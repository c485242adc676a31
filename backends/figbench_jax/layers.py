"""The spec's layers in flax."""

from dataclasses import field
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
from figbench.spec.workload import Node, Workload
from figbench_jax.cpu_forms import CpuForms

Params = dict[str, dict[str, Any]]


class Network(nn.Module):
    """Flax's own layers. `keys` is a JAX random key, and without one dropout is off."""

    nodes: tuple[Node, ...]
    dtype: Any = jnp.float32

    @nn.compact
    def __call__(self, x: Array, keys: Any = None) -> Array:
        for index, node in enumerate(self.nodes):
            x = self.layer(node, _name(index), x, keys)
        return x

    @nn.nowrap
    def layer(self, node: Node, name: str, x: Array, keys: Array) -> Any:
        match layer := node.layer:
            case layers.Conv():
                window = layer.window(node.input_shape)
                conv = (layer.filters, window.size, window.stride, window.padding)
                return nn.Conv(*conv, dtype=self.dtype, name=name)(x)
            case layers.Dense():
                return nn.Dense(layer.units, dtype=self.dtype, name=name)(x)
            case layers.ReLU():
                return nn.relu(x)
            case layers.SReLU():
                return _srelu(x, Declared(node, name=name)())
            case layers.MaxPool():
                window = layer.window(node.input_shape)
                return nn.max_pool(x, window.size, window.stride, window.padding)
            case layers.GlobalAveragePool():
                return x.mean(axis=(1, 2))
            case layers.Flatten():
                return x.reshape(len(x), -1)
            case layers.Dropout():
                if keys is None:
                    return x
                key = jax.random.fold_in(keys, node.dropouts_before)
                return nn.Dropout(layer.rate, deterministic=False)(x, rng=key)
            case _:
                assert_never(layer)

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


def native(workload: Workload, params: list[Any]) -> tuple[Network, dict[str, Params]]:
    """The module, and its variables."""
    network = Network(workload.nodes)
    return network, {"params": network.tree([*map(jnp.array, params)])}


class TunedNetwork(Network):
    """With hand-written gradients and the plan's masks. `keys` has a pair for each dropout."""

    forms: CpuForms = field(kw_only=True)

    @nn.nowrap
    def choices(self) -> tuple[str, ...]:
        forms = filter(None, map(self.forms.choice, self.nodes))
        return *pooling.choices(self.nodes), *dict.fromkeys(forms)

    @nn.nowrap
    def layer(self, node: Node, name: str, x: Array, keys: Array) -> Any:
        match layer := node.layer:
            case _ if self.forms.choice(node):
                kernel, bias = (each.astype(self.dtype) for each in Declared(node, name=name)())
                return self.forms.product(node, x.astype(self.dtype), kernel) + bias
            case layers.SReLU():
                return _srelu_from_its_input(x, Declared(node, name=name)(), self.forms.on_cpu)
            case layers.MaxPool() if pooling.unrolls(window := layer.window(node.input_shape)):
                return _max_pool_by_slices(x, window)
            case layers.Dropout():
                return dropout(x, keys[node.dropouts_before], layer.rate)
        return super().layer(node, name, x, keys)


class Declared(nn.Module):
    """A layer's parameters. The plan supplies the values, so the initialiser only gives a shape."""

    node: Node

    @nn.compact
    def __call__(self) -> tuple[Array, ...]:
        return tuple(
            self.param(each.name, nn.initializers.zeros, each.shape)
            for each in self.node.parameters
        )


def _name(index: int) -> str:
    return f"layer{index}"


def dropout(x: Array, key: Array, rate: float) -> Array:
    index = jnp.arange(x.size, dtype=jnp.int32).reshape(x.shape)
    # In bfloat16 the factor itself would be off by up to 0.4%.
    scaled = (x * jnp.float32(1 / (1 - rate))).astype(x.dtype)
    return jnp.where(keep_mask(index, key, rate, jnp), scaled, 0)


def _max_pool_by_slices(x: Array, window: Window) -> Any:
    shape = x.shape

    def pool(x: Array) -> Any:
        y, winner = pooling.max_pool(x, window, jnp)
        return y, lambda dy: pooling.max_pool_gradient(dy, winner, shape, window, jnp)

    return jax.custom_gradient(pool)(x)


def _srelu(x: Array, params: tuple[Array, ...]) -> Any:
    return srelu(x, params, jnp).astype(x.dtype)


def _srelu_from_its_input(x: Array, params: tuple[Array, ...], on_cpu: bool) -> Any:
    def activate(x: Array, params: tuple[Array, ...]) -> Any:
        def gradients(dy: Array) -> Any:
            dx, d_params = srelu_gradients(x, params, dy.astype(jnp.float32), jnp, on_cpu)
            return dx.astype(x.dtype), d_params

        return _srelu(x, params), gradients

    return jax.custom_gradient(activate)(x, params)
