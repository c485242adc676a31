"""Pools that are a stage's source: any max-pool, and the global average."""

import triton
import triton.language as tl

from figbench_triton.kernels.endings import finish, send_back
from figbench_triton.kernels.reading import (
    block,
    take_turn,
    under_window,
    unravel,
    zeros,
)


@triton.jit
def max_pool(
    inlet: tl.tuple,
    winners: tl.tensor,
    outlet: tl.tuple,
    S: tl.constexpr,
    E: tl.constexpr,
    T: tl.constexpr,
) -> None:
    take_turn(T)
    at = block(0, T.columns)
    live, pixel, channel = at < S.out_pixels * S.channels, at // S.channels, at % S.channels
    top = tl.full(at.shape, float("-inf"), tl.float32)
    winner = tl.zeros(at.shape, tl.int32)
    for place in tl.range(S.rows * S.columns, loop_unroll_factor=min(S.columns, 4)):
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
    """Each cell asks the windows over it, so that no two programs write to one place."""
    take_turn(T)
    at, place = block(0, T.columns)[None, :], block(1, T.rows)[:, None]
    sample, cell_row, cell_column = unravel(at // S.channels, S.cells_down, S.cells_across)
    channel, row_in, column_in = at % S.channels, place // S.column_step, place % S.column_step
    dx = zeros(T.rows, T.columns)
    for down in range(0, S.rows, S.row_step):
        for across in range(0, S.columns, S.column_step):
            out_row = cell_row - down // S.row_step
            out_column = cell_column - across // S.column_step
            real = (sample < S.batch) & (out_row >= 0) & (out_row < S.out_height)
            real &= (out_column >= 0) & (out_column < S.out_width)
            out_pixel = (sample * S.out_height + out_row) * S.out_width + out_column
            there = out_pixel * S.channels + channel
            # Past a window's last column lies no place of it, least of all the next row's first.
            own = tl.where(
                column_in + across < S.columns, (row_in + down) * S.columns + column_in + across, -2
            )
            won = tl.load(winners + there, real, -1).to(tl.int32) == own
            dx += tl.where(won, tl.load(dz + there, real, 0.0).to(tl.float32), 0.0)
    row = cell_row * S.row_step + row_in - S.top
    column = cell_column * S.column_step + column_in - S.left
    live = (sample < S.batch) & (row_in < S.row_step) & (row >= 0) & (row < S.height)
    live &= (column >= 0) & (column < S.width)
    pixel = (sample * S.height + row) * S.width + column
    send_back(dx, pixel * S.channels + channel, live, below, BELOW)


@triton.jit
def average(
    x: tl.tensor, outlet: tl.tuple, S: tl.constexpr, E: tl.constexpr, T: tl.constexpr
) -> None:
    take_turn(T)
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
    take_turn(T)
    at = block(0, T.columns)
    live = at < S.in_pixels * S.channels
    whole = tl.load(dz + at // S.depth * S.channels + at % S.channels, live, 0.0).to(tl.float32)
    send_back(whole / (S.height * S.width), at, live, below, BELOW)
