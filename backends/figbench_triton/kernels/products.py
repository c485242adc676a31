"""Convolutions and dense layers, as products with a matrix of patches that is never stored.

A state starts with the kernel, as (terms, filters), and then the bias.
"""

import triton
import triton.language as tl

from figbench_triton.kernels.endings import activate, emit, finish, pool, pooled_pixel, send_back
from figbench_triton.kernels.optimizer import descend
from figbench_triton.kernels.reading import (
    block,
    patches,
    summed,
    take_turn,
    unravel,
    window_over,
    zeros,
)


@triton.jit
def _dot(left: tl.tensor, right: tl.tensor, total: tl.tensor, A: tl.constexpr) -> tl.tensor:
    if A.narrow:
        left, right = left.to(tl.bfloat16), right.to(tl.bfloat16)
        if A.interpreted:  # the interpreter would multiply their bits as integers
            left, right = left.to(tl.float32), right.to(tl.float32)
    return tl.dot(left, right, total, input_precision=A.products)


@triton.jit
def _matrix(
    values: tl.tensor, row: tl.tensor, column: tl.tensor, ROWS: tl.constexpr, COLUMNS: tl.constexpr
) -> tl.tensor:
    return tl.load(values + row * COLUMNS + column, (row < ROWS) & (column < COLUMNS), 0.0)


@triton.jit
def forward(
    inlet: tl.tuple,
    state: tl.tensor,
    parts: tl.tensor,
    outlet: tl.tuple,
    S: tl.constexpr,
    E: tl.constexpr,
    A: tl.constexpr,
    T: tl.constexpr,
) -> None:
    """With more than one part, `gather_parts` must follow."""
    take_turn(T)
    pixel, filter_ = block(0, T.rows)[:, None], block(1, T.columns)[None, :]
    if E.pooled:  # four rows of the tile to a window, so that the pool needs no other program
        pixel = pooled_pixel(pixel // 4, pixel % 4, E)
    z = zeros(T.rows, T.columns)
    for first in range(0, T.span, T.depth):
        term = tl.program_id(2) * T.span + first + tl.arange(0, T.depth)
        kernel = _matrix(state, term[:, None], filter_, S.depth, S.filters)
        z = _dot(patches(inlet, pixel, term[None, :], S), kernel, z, A)
    at, live = pixel * S.filters + filter_, (pixel < S.out_pixels) & (filter_ < S.filters)
    if T.parts > 1:
        tl.store(parts + tl.program_id(2) * (S.out_pixels * S.filters) + at, z, live)
    else:
        z += tl.load(state + S.depth * S.filters + filter_, filter_ < S.filters, 0.0)
        if E.pooled:
            y = tl.reshape(activate(z, at, live, outlet, E), T.rows // 4, 4, T.columns)
            window = block(0, T.rows // 4)[:, None]
            real = (pooled_pixel(window, 0, E) < S.out_pixels) & (filter_ < S.filters)
            there = window * S.filters + filter_
            emit(pool(y, there, real, outlet, E), there, real, outlet, E)
        else:
            finish(z, at, live, outlet, E)


@triton.jit
def gather_parts(
    state: tl.tensor,
    parts: tl.tensor,
    outlet: tl.tuple,
    S: tl.constexpr,
    E: tl.constexpr,
    T: tl.constexpr,
) -> None:
    take_turn(T)
    at = block(0, T.columns)
    bias = tl.load(state + S.depth * S.filters + at % S.filters)
    z = summed(parts, at, S.out_pixels * S.filters, T.span, T) + bias
    finish(z, at, at < S.out_pixels * S.filters, outlet, E)


@triton.jit
def input_gradient(
    dz: tl.tensor,
    state: tl.tensor,
    below: tl.tuple,
    S: tl.constexpr,
    BELOW: tl.constexpr,
    A: tl.constexpr,
    T: tl.constexpr,
) -> None:
    take_turn(T)
    pixel, channel = block(0, T.rows)[:, None], block(1, T.columns)[None, :]
    sample, row, column = unravel(pixel, S.height, S.width)
    dx = zeros(T.rows, T.columns)
    for first in range(0, T.span, T.depth):
        term = first + tl.arange(0, T.depth)
        place, filter_ = term // S.filters, term % S.filters
        real = place < S.rows * S.columns
        out_row, on_row = window_over(
            row + S.top, (place // S.columns)[None, :], S.row_step, S.out_height
        )
        out_column, on_column = window_over(
            column + S.left, (place % S.columns)[None, :], S.column_step, S.out_width
        )
        out_pixel = (sample * S.out_height + out_row) * S.out_width + out_column
        live = on_row & on_column & (pixel < S.in_pixels) & real[None, :]
        gradients = tl.load(dz + out_pixel * S.filters + filter_[None, :], live, 0.0)
        at = (place[:, None] * S.channels + channel) * S.filters + filter_[:, None]
        kernel = tl.load(state + at, real[:, None] & (channel < S.channels), 0.0)
        dx = _dot(gradients, kernel, dx, A)
    inside = (pixel < S.in_pixels) & (channel < S.channels)
    send_back(dx, pixel * S.channels + channel, inside, below, BELOW)


@triton.jit
def kernel_gradient(
    inlet: tl.tuple,
    dz: tl.tensor,
    state: tl.tensor,
    parts: tl.tensor,
    rates: tl.tensor,
    S: tl.constexpr,
    R: tl.constexpr,
    A: tl.constexpr,
    T: tl.constexpr,
) -> None:
    """With the bias's. One part updates the state at once; otherwise `update` must follow."""
    take_turn(T)
    term, filter_ = block(0, T.rows)[:, None], block(1, T.columns)
    gradient = zeros(T.rows, T.columns)
    for_bias = zeros(T.depth, T.columns)
    for first in range(0, T.span, T.depth):
        pixel = tl.program_id(2) * T.span + first + tl.arange(0, T.depth)
        gradients = _matrix(dz, pixel[:, None], filter_[None, :], S.out_pixels, S.filters)
        gradient = _dot(patches(inlet, pixel[None, :], term, S), gradients, gradient, A)
        for_bias += gradients.to(tl.float32)
    live = (term < S.depth) & (filter_ < S.filters)[None, :]
    _deliver(gradient, term * S.filters + filter_[None, :], live, state, parts, rates, S, R, T)
    if tl.program_id(0) == 0:
        at = S.depth * S.filters + filter_
        _deliver(tl.sum(for_bias, 0), at, filter_ < S.filters, state, parts, rates, S, R, T)


@triton.jit
def _deliver(
    gradient: tl.tensor,
    at: tl.tensor,
    live: tl.tensor,
    state: tl.tensor,
    parts: tl.tensor,
    rates: tl.tensor,
    S: tl.constexpr,
    R: tl.constexpr,
    T: tl.constexpr,
) -> None:
    if T.parts > 1:
        tl.store(parts + tl.program_id(2) * S.parameters + at, gradient, live)
    else:
        descend(state + at, tl.load(state + at, live, 0.0), gradient, live, rates, S.parameters, R)


@triton.jit
def dense_backward(
    x: tl.tensor,
    dz: tl.tensor,
    state: tl.tensor,
    rates: tl.tensor,
    below: tl.tuple,
    S: tl.constexpr,
    BELOW: tl.constexpr,
    R: tl.constexpr,
    A: tl.constexpr,
    T: tl.constexpr,
) -> None:
    """Both gradients and the update in one pass, so that a weight is read and written once."""
    take_turn(T)
    term, sample = block(0, T.rows)[:, None], tl.arange(0, T.depth)
    inputs = _matrix(x, sample[None, :], term, S.batch, S.depth)
    dx = zeros(T.rows, T.depth)
    for first in tl.range(0, S.filters, T.columns, num_stages=T.stages):
        unit = first + tl.arange(0, T.columns)
        gradients = _matrix(dz, sample[:, None], unit[None, :], S.batch, S.filters)
        where = state + term * S.filters + unit[None, :]
        live = (term < S.depth) & (unit < S.filters)[None, :]
        kernel = tl.load(where, live, 0.0)
        if BELOW.trains:
            dx = _dot(kernel, tl.trans(gradients), dx, A)
        gradient = _dot(inputs, gradients, zeros(T.rows, T.columns), A)
        descend(where, kernel, gradient, live, rates, S.parameters, R)
        if tl.program_id(0) == 0:
            for_bias, at = tl.sum(gradients.to(tl.float32), 0), S.depth * S.filters + unit
            _deliver(for_bias, at, unit < S.filters, state, state, rates, S, R, T)
    if BELOW.trains:
        inside = (sample < S.batch)[None, :] & (term < S.depth)
        send_back(dx, sample[None, :] * S.depth + term, inside, below, BELOW)
