"""Each layer's output, and a function from the output's gradient to the input's and parameters'."""

from collections.abc import Callable, Iterator
from typing import assert_never

import numpy as np

from figbench.portable import Array
from figbench.reference.kinks import CloseCalls
from figbench.spec import layers
from figbench.spec.layers import Window
from figbench.spec.workload import Node

Backward = Callable[[Array], tuple[Array, list[Array]]]
Pass = tuple[Array, Backward]


def forward(
    node: Node, x: Array, params: list[Array], masks: list[Array], calls: CloseCalls
) -> Pass:
    match layer := node.layer:
        case layers.Conv():
            return conv(x, params, layer.window(node.input_shape))
        case layers.Dense():
            return dense(x, params)
        case layers.ReLU():
            return relu(x, calls)
        case layers.SReLU():
            return srelu(x, params, calls)
        case layers.MaxPool():
            return max_pool(x, layer.window(node.input_shape), calls)
        case layers.GlobalAveragePool():
            area = x.shape[1] * x.shape[2]
            return x.mean(axis=(1, 2)), lambda dy: (np.zeros_like(x) + dy[:, None, None] / area, [])
        case layers.Flatten():
            return x.reshape(len(x), -1), lambda dy: (dy.reshape(x.shape), [])
        case layers.Dropout():
            scale = masks[node.dropouts_before].astype(x.dtype) / (1 - layer.rate)
            return x * scale, lambda dy: (dy * scale, [])
        case _:
            assert_never(layer)


def product(a: Array, b: Array) -> Array:
    """Every matrix product goes through here, so that lower precisions can be emulated."""
    result: Array = a @ b
    return result


def dense(x: Array, params: list[Array]) -> Pass:
    kernel, bias = params

    def backward(dy: Array) -> tuple[Array, list[Array]]:
        return product(dy, kernel.T), [product(x.T, dy), dy.sum(axis=0)]

    return product(x, kernel) + bias, backward


def conv(x: Array, params: list[Array], window: Window) -> Pass:
    """A dense layer applied to every patch."""
    kernel, bias = params
    patches = np.stack(list(_taps(_pad(x, window, 0), window)), axis=3)  # (n, h, w, taps, in)
    matrix = kernel.reshape(-1, len(bias))
    y, dense_backward = dense(patches.reshape(-1, len(matrix)), [matrix, bias])

    def backward(dy: Array) -> tuple[Array, list[Array]]:
        d_patches, (d_matrix, d_bias) = dense_backward(dy.reshape(y.shape))
        d_taps = np.moveaxis(d_patches.reshape(patches.shape), 3, 0)
        return _scatter(iter(d_taps), x, window), [d_matrix.reshape(kernel.shape), d_bias]

    return y.reshape(len(x), *window.output, -1), backward


def relu(x: Array, calls: CloseCalls) -> Pass:
    u = calls.cross_zero(x, x)
    return np.maximum(u, 0), lambda dy: (dy * (u > 0), [])


def srelu(x: Array, params: list[Array], calls: CloseCalls) -> Pass:
    t_left, a_left, t_right, a_right = params
    u = calls.cross_zero(x - t_left, x)
    past_right = np.maximum(calls.cross_zero(x - t_left - np.abs(t_right), x), 0)
    # Not a_left * u + (1 - a_left) * u, whose rounding would break a later pool's exact ties.
    y = t_left + np.where(u > 0, u, a_left * u) + (a_right - 1) * past_right

    def backward(dy: Array) -> tuple[Array, list[Array]]:
        d_past_right = dy * (a_right - 1) * (past_right > 0)
        du = dy * np.where(u > 0, 1, a_left) + d_past_right
        per_sample = [
            dy - du,
            dy * np.minimum(u, 0),
            -d_past_right * np.sign(t_right),
            dy * past_right,
        ]
        return du, [gradient.sum(axis=0) for gradient in per_sample]

    return y, backward


def max_pool(x: Array, window: Window, calls: CloseCalls) -> Pass:
    taps = list(_taps(_pad(x, window, -np.inf), window))
    top = taps[0].copy()
    winner = np.zeros(top.shape, np.int32)
    for number, tap in enumerate(taps):
        winner[tap > top] = number  # strictly greater: the first maximum takes the gradient
        np.maximum(top, tap, out=top)
    if calls.margin:
        first, width = winner.copy(), calls.width(x)
        for number, tap in enumerate(taps):
            winner[calls.rivals(tap, top, width) & (first != number)] = number

    def backward(dy: Array) -> tuple[Array, list[Array]]:
        return _scatter((dy * (winner == number) for number in range(len(taps))), x, window), []

    return top, backward


def _pad(x: Array, window: Window, value: float) -> Array:
    return np.pad(x, [(0, 0), *window.padding, (0, 0)], constant_values=value)


def _taps(padded: Array, window: Window) -> Iterator[Array]:
    """For each place in the window, in row-major order, a view of what it sees at every output."""
    (row_step, column_step), (rows, columns) = window.stride, window.output
    for row, column in np.ndindex(window.size):
        yield padded[:, row::row_step, column::column_step][:, :rows, :columns]


def _scatter(d_taps: Iterator[Array], x: Array, window: Window) -> Array:
    """Sum the taps' gradients into the gradient of `x`."""
    padded = _pad(np.zeros_like(x), window, 0)
    for tap, gradient in zip(_taps(padded, window), d_taps, strict=True):
        tap += gradient
    (top, _), (left, _) = window.padding
    return padded[:, top : top + x.shape[1], left : left + x.shape[2]]
