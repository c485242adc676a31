"""A dense layer whose kernel is too large for a CPU's caches.

For a product, XLA's library first repacks the whole kernel into a second copy. For a convolution,
Eigen repacks a block at a time.
"""

from typing import Any

import jax
from jax import Array

from figbench.spec.layers import Dense
from figbench.spec.workload import Node

CHOICE = "dense-as-convolution"
LEAST_WEIGHTS = 2**23


def pays(node: Node) -> bool:
    return isinstance(node.layer, Dense) and node.parameters[0].size >= LEAST_WEIGHTS


def product(x: Array, kernel: Array) -> Any:
    def multiply(x: Array, kernel: Array) -> Any:
        y = jax.lax.conv_general_dilated(
            x[:, None], kernel[None], (1,), "VALID", dimension_numbers=("NWC", "WIO", "NWC")
        )
        return y[:, 0], lambda dy: (dy @ kernel.T, x.T @ dy)

    return jax.custom_gradient(multiply)(x, kernel)
