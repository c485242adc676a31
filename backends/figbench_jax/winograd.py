"""A convolution whose gradients take Winograd's form, for a CPU."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from figbench.backend.winograd import Arrays, Matrix, Tiling
from figbench.spec.layers import Conv
from figbench.spec.workload import Node
from figbench_jax.thin import convolve_directly


def _combine(matrix: Matrix, terms: list[Array], axis: int) -> Any:
    """By broadcasting, since XLA is slow to stack. The barrier keeps each pass a loop apart."""
    shape = [1] * (terms[0].ndim + 1)
    shape[axis] = -1
    columns = np.transpose(matrix).astype(np.float32)
    pairs = zip(columns, terms, strict=True)
    return jax.lax.optimization_barrier(
        sum(w.reshape(shape) * jnp.expand_dims(term, axis) for w, term in pairs if w.any())
    )


def convolve(node: Node, x: Array, kernel: Array) -> Any:
    assert isinstance(node.layer, Conv)
    window = node.layer.window(node.input_shape)

    def with_gradient(x: Array, kernel: Array) -> Any:
        return convolve_directly(window, x, kernel), partial(_gradients, node, x, kernel)

    return jax.custom_gradient(with_gradient)(x, kernel)


def _gradients(node: Node, x: Array, kernel: Array, dy: Array) -> tuple[Array, Array]:
    tiling = Tiling(node, len(x), Arrays(jnp.pad, _combine))
    from_kernel = jnp.asarray(tiling.from_kernel)
    points = jnp.einsum("pk,kio->poi", from_kernel, kernel.reshape(-1, *kernel.shape[2:]))

    def take(d_points: Array, part: list[Array]) -> tuple[Array, Array]:
        x_tiles, dy_tiles = tiling.input_tiles(part[0]), tiling.output_tiles(part[1])
        return d_points + x_tiles.mT @ dy_tiles, tiling.input_gradient(dy_tiles @ points)

    parts = [each.reshape(-1, tiling.pictures_at_once, *each.shape[1:]) for each in (x, dy)]
    d_points, dx = jax.lax.scan(take, jnp.zeros_like(points.mT), parts)
    return dx.reshape(x.shape), jnp.tensordot(from_kernel, d_points, (0, 0)).reshape(kernel.shape)
