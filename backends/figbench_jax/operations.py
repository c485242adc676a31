"""Single JAX operations, for the probes. Keras on JAX uses them too."""

import jax
import numpy as np

from figbench.backend.interface import Operations, Platform, Precision
from figbench.portable import Array
from figbench_jax import device

_negate = jax.jit(jax.lax.neg, donate_argnums=0)


class JaxOperations(Operations):
    def __init__(self, platform: Platform, precision: Precision) -> None:
        self._platform, self._precision = platform, precision
        self._type = device.compute_type(precision)

    def prepare(self) -> None:
        device.prepare(self._platform, self._precision)

    def stage(self, array: Array) -> Array:
        return array

    def send(self, staged: Array) -> jax.Array:
        tensor: jax.Array = jax.device_put(staged)
        return tensor

    def operand(self, tensor: jax.Array) -> jax.Array:
        return tensor.astype(self._type)

    def negate(self, tensor: jax.Array) -> jax.Array:
        negated: jax.Array = _negate(tensor)
        return negated

    def convolve(self, x: jax.Array, kernel: jax.Array) -> jax.Array:
        layouts = ("NHWC", "HWIO", "NHWC")
        return jax.lax.conv_general_dilated(x, kernel, (1, 1), "VALID", dimension_numbers=layouts)

    def wait(self, tensor: jax.Array) -> None:
        tensor.block_until_ready()

    def fetch(self, tensor: jax.Array) -> Array:
        return np.asarray(tensor, np.float32)
