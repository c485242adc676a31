"""Pools that are a stage's source: any max-pool, and the global average."""

import triton
import triton.language as tl

from figbench_triton.kernels.endings import finish, send_back
from figbench_triton.kernels.reading import block, under_window, unravel, window_over, zeros


@triton.jit
def max_pool(
    inlet: tl.tuple,
    winners: tl.tensor,
    outlet: tl.tuple,
    S: tl.constexpr,
    E: tl.constexpr,
    T: tl.constexpr,
) -> None:
    at = block(0, T.columns)
    live, pixel, channel = at < S.out_pixels * S.channels, at // S.channels, at % S.channels
    top = tl.full(at.shape, float("-inf"), tl.float32)
    winner = tl.zeros(at.shape, tl.int32)
    for place in range(S.rows * S.columns):
        tap, real = under_window(
            inlet, pixel, place // S.columns, place % S.columns, channel, live, S
        )
        tap = tap.to(tl.float32)
        wins = real & ((tap > top) | (tap != tap))  # a NaN is passed on
        top, winner = tl.where(wins, tap, top), tl.where(wins, place, winner)
    if E.trains:
        tl.store(winners + at, winner, live)
    finish(top, at, live, outlet, E)


@triton.jit
def max_pool_backward(
    dz: tl.tensor,
    winners: tl.tensor,
    below: tl.tuple,
    S: tl.constexpr,
    BELOW: tl.constexpr,
    T: tl.constexpr,
) -> None:
    """Each input asks the windows over it, so that no two programs write to one place."""
    at = block(0, T.columns)
    live = at < S.in_pixels * S.channels
    sample, row, column = unravel(at // S.channels, S.height, S.width)
    row, column = row + S.top, column + S.left
    dx = tl.zeros(at.shape, tl.float32)
    for down in range(0, S.rows, S.row_step):
        for across in range(0, S.columns, S.column_step):
            row_in, column_in = row % S.row_step + down, column % S.column_step + across
            out_row, on_row = window_over(row, row_in, S.row_step, S.out_height)
            out_column, on_column = window_over(column, column_in, S.column_step, S.out_width)
            out_pixel = (sample * S.out_height + out_row) * S.out_width + out_column
            there = out_pixel * S.channels + at % S.channels
            real = live & on_row & on_column & (column_in < S.columns)
            won = tl.load(winners + there, real, -1).to(tl.int32) == row_in * S.columns + column_in
            dx += tl.where(won, tl.load(dz + there, real, 0.0).to(tl.float32), 0.0)
    send_back(dx, at, live, below, BELOW)


@triton.jit
def average(
    x: tl.tensor, outlet: tl.tuple, S: tl.constexpr, E: tl.constexpr, T: tl.constexpr
) -> None:
    at = block(0, T.columns)
    live, start = at < S.batch * S.channels, at // S.channels * S.depth + at % S.channels
    total = zeros(T.rows, T.columns)
    for first in range(0, T.span, T.rows):
        pixel = first + tl.arange(0, T.rows)[:, None]
        real = (pixel < T.span) & live[None, :]
        total += tl.load(x + start[None, :] + pixel * S.channels, real, 0.0).to(tl.float32)
    finish(tl.sum(total, 0) / T.span, at, live, outlet, E)


@triton.jit
def average_backward(
    dz: tl.tensor, below: tl.tuple, S: tl.constexpr, BELOW: tl.constexpr, T: tl.constexpr
) -> None:
    at = block(0, T.columns)
    live = at < S.in_pixels * S.channels
    whole = tl.load(dz + at // S.depth * S.channels + at % S.channels, live, 0.0).to(tl.float32)
    send_back(whole / (S.height * S.width), at, live, below, BELOW)
