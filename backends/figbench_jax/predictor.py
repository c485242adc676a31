"""The forward pass as one jitted function."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from figbench.backend.interface import Predictor, Serving
from figbench.backend.rewrite import rewritten
from figbench.portable import Array
from figbench_jax import device
from figbench_jax.cpu_forms import CpuForms
from figbench_jax.layers import Network, Params, TunedNetwork
from figbench_jax.step import warp_and_scale


class JaxPredictor(Predictor):
    def __init__(self, serving: Serving) -> None:
        device.prepare(serving.platform, serving.precision)
        dtype = device.compute_type(serving.precision)
        self._network = Network(serving.workload.nodes, dtype)
        self.choices = ("jitted-forward", *device.choices(serving, serving.mode))
        self._jitted = jax.jit(self._forward)
        if serving.mode == "tuned":
            self._jitted = device.tuned_jit(serving.platform, self._forward, donate=False)
            nodes, rewrites = rewritten(serving.workload)
            self._network = TunedNetwork(nodes, dtype, forms=CpuForms.of(serving))
            self.choices = (*rewrites, *self._network.choices(), *self.choices)
        self._offset, self._params = jnp.asarray(serving.offset), Params()

    def load(self, params: list[Array]) -> None:
        self._params = self._network.tree([*map(jnp.array, params)])

    def predict(self, pictures: Array) -> Array:
        return np.asarray(self._jitted(self._params, self._offset, pictures))

    def allocator_peak_bytes(self) -> int | None:
        return device.allocator_peak_bytes()

    def _forward(self, params: Params, offset: jax.Array, pictures: jax.Array) -> Any:
        logits: Any = self._network.apply({"params": params}, warp_and_scale(offset, pictures))
        return logits.astype(jnp.float32)
