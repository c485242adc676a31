"""JAX as people write it: one jitted step a batch, or a scan over resident data."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax

from figbench.spec import layers
from figbench.spec.optimizers import Adam
from figbench_jax import device
from tests.speed.rival import Rival


class SReLU(nn.Module):
    @nn.compact
    def __call__(self, x):
        small = nn.initializers.uniform(0.1)
        starts = nn.initializers.zeros, small, small, nn.initializers.ones
        t_left, a_left, t_right, a_right = (
            self.param(str(n), start, x.shape[1:]).astype(x.dtype) for n, start in enumerate(starts)
        )
        t_right = t_left + abs(t_right)
        right = jnp.where(x > t_right, t_right + a_right * (x - t_right), x)
        return jnp.where(x < t_left, t_left + a_left * (x - t_left), right)


class Model(nn.Module):
    layers: tuple
    dtype: type

    @nn.compact
    def __call__(self, x):
        for number, layer in enumerate(self.layers):
            own = {"dtype": self.dtype, "name": str(number)}
            match layer:
                case layers.Conv():
                    sliding = layer.kernel, layer.stride, layer.padding.upper()
                    x = nn.Conv(layer.filters, *sliding, **own)(x)
                case layers.MaxPool():
                    x = nn.max_pool(x, layer.size, layer.stride, layer.padding.upper())
                case layers.Dense():
                    x = nn.Dense(layer.units, **own)(x)
                case layers.SReLU():
                    x = SReLU()(x)
                case layers.Dropout():
                    x = nn.Dropout(layer.rate, deterministic=False)(x)
                case layers.GlobalAveragePool():
                    x = x.mean((1, 2))
                case layers.Flatten():
                    x = x.reshape(len(x), -1)
                case layers.ReLU():
                    x = nn.relu(x)
        return x.astype(jnp.float32)


def _warped(picture, key):
    size = picture.shape
    matrix = jnp.eye(2, 3) + (jax.random.uniform(key, (2, 3)) - 0.5) / 5
    rows, columns = jnp.mgrid[: size[0], : size[1]]
    at = (matrix[k, 0] * rows + matrix[k, 1] * columns + matrix[k, 2] * size[k] for k in (0, 1))
    return picture[
        tuple(jnp.clip(jnp.round(a), 0, size[k] - 1).astype(int) for k, a in enumerate(at))
    ]


class Loop(Rival):
    def __init__(self, style, workload, platform, precision):
        super().__init__(style, workload, platform, precision)
        device.prepare(platform, precision)
        self.model, key = Model(workload.layers, device.compute_type(precision)), jax.random.key(0)
        params = jax.jit(self.model.init)(key, jnp.zeros((1, *workload.input.shape)))["params"]
        assert sum(each.size for each in jax.tree.leaves(params)) == workload.parameter_count
        settings = workload.optimizer
        if isinstance(settings, Adam):
            self.optimizer = optax.adam(settings.rate)
        else:
            self.optimizer = optax.sgd(settings.rate, settings.momentum or None)
        self.state = params, self.optimizer.init(params), key
        order = np.random.default_rng(1).permutation(len(self.labels)).reshape(self.steps, -1)
        self.data = self.pictures, self.labels, order
        if style == "scan":
            self.data = jax.device_put(self.data)
        self.jitted = jax.jit(self.scan if style == "scan" else self.step, donate_argnums=0)

    def step(self, state, x, y):
        params, moments, key = state
        key, for_dropout, for_warps = jax.random.split(key, 3)
        if self.workload.augmentation:
            x = jax.vmap(_warped)(x, jax.random.split(for_warps, len(x)))

        def loss_of(params):
            logits = self.model.apply({"params": params}, x / 255, rngs={"dropout": for_dropout})
            if self.workload.binary:
                return optax.sigmoid_binary_cross_entropy(logits[:, 0], y).mean()
            return optax.softmax_cross_entropy_with_integer_labels(logits, y).mean()

        loss, gradients = jax.value_and_grad(loss_of)(params)
        updates, moments = self.optimizer.update(gradients, moments)
        params = optax.apply_updates(params, updates)
        for number, layer in enumerate(self.workload.layers):
            if limit := getattr(layer, "max_norm", None):
                kernel = params[str(number)]["kernel"]
                norm = jnp.sqrt(jnp.square(kernel).sum(0))
                params[str(number)]["kernel"] = kernel * jnp.minimum(norm, limit) / (norm + 1e-7)
        return (params, moments, key), loss

    def scan(self, state, x, y, order):
        return jax.lax.scan(lambda state, rows: self.step(state, x[rows], y[rows]), state, order)

    def epoch(self):
        x, y, order = self.data
        if self.style == "scan":
            self.state, _ = self.jitted(self.state, x, y, order)
        else:
            for rows in order:
                self.state, _ = self.jitted(self.state, x[rows], y[rows])
        jax.block_until_ready(self.state)

    def allocator_peak_bytes(self):
        return device.allocator_peak_bytes()
