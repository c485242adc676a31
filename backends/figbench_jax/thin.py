"""Products with so few terms that on a CPU XLA's fused loops beat its libraries."""

import math
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from figbench.backend import pooling
from figbench.spec import layers
from figbench.spec.layers import Window
from figbench.spec.workload import Node

MOST_TERMS = 25


def choice(node: Node, batch: int) -> str | None:
    """The form that the layer takes, if it is one of these."""
    match node.layer:
        case layers.Conv() if node.input_shape[2] == 1:
            terms = math.prod(node.parameters[0].shape[:2])
            return "grey-convolution-by-slices" if terms <= MOST_TERMS else None
        case layers.Dense() if batch == 1:
            return "fused-outer-product"
    return None


def product(node: Node, x: Array, kernel: Array) -> Any:
    if isinstance(node.layer, layers.Conv):
        y = _convolve_grey(x, kernel, node.layer.window(node.input_shape))
    else:
        y = _times_one_row(x, kernel)
    # Or XLA fuses it into its neighbours, which then work it out several times.
    return jax.lax.optimization_barrier(y)


def convolve_directly(window: Window, x: Array, kernel: Array) -> Array:
    layouts = ("NHWC", "HWIO", "NHWC")
    return jax.lax.conv_general_dilated(
        x, kernel, window.stride, window.padding, dimension_numbers=layouts
    )


def _convolve_grey(x: Array, kernel: Array, window: Window) -> Any:
    def convolve(x: Array, kernel: Array) -> Any:
        seen = pooling.taps(x.astype(jnp.float32), window, 0.0, jnp)
        y = sum(map(jnp.multiply, seen, kernel.reshape(len(seen), -1)))
        return jnp.asarray(y, x.dtype), jax.vjp(partial(convolve_directly, window), x, kernel)[1]

    return jax.custom_gradient(convolve)(x, kernel)


def _times_one_row(x: Array, kernel: Array) -> Any:
    """The kernel's gradient then fuses into its update, and never reaches memory."""

    def multiply(x: Array, kernel: Array) -> Any:
        return x @ kernel, lambda dy: (dy @ kernel.T, x.T * dy)

    return jax.custom_gradient(multiply)(x, kernel)
