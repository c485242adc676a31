"""Ranges, a stage's input, and sums of partial results."""

import triton
import triton.language as tl
from triton.language.extra.cuda import gdc_launch_dependents, gdc_wait

from figbench.plan import warps

FRACTION_BITS = tl.constexpr(warps.FRACTION_BITS)


@triton.jit
def take_turn(T: tl.constexpr) -> None:
    """Every kernel starts so. A chained one is launched early, and waits here for its inputs."""
    if T.chained:
        gdc_wait()
        gdc_launch_dependents()


@triton.jit
def block(AXIS: tl.constexpr, LENGTH: tl.constexpr) -> tl.tensor:
    """This program's indices along one axis of the grid."""
    return tl.program_id(AXIS) * LENGTH + tl.arange(0, LENGTH)


@triton.jit
def zeros(ROWS: tl.constexpr, COLUMNS: tl.constexpr) -> tl.tensor:
    """A form's field is a plain int, which Triton takes as an argument but not inside a shape."""
    return tl.zeros((ROWS, COLUMNS), tl.float32)


@triton.jit
def unravel(pixel: tl.tensor, HEIGHT: tl.constexpr, WIDTH: tl.constexpr) -> tl.tuple:
    """The sample, row and column."""
    return pixel // (HEIGHT * WIDTH), pixel // WIDTH % HEIGHT, pixel % WIDTH


@triton.jit
def window_over(
    position: tl.tensor, place: tl.tensor, STEP: tl.constexpr, COUNT: tl.constexpr
) -> tl.tuple:
    """Along one axis, the window that has a padded position at this place, and whether one does."""
    start = position - place
    return start // STEP, (start >= 0) & (start % STEP == 0) & (start < STEP * COUNT)


@triton.jit
def under_window(
    inlet: tl.tuple,
    pixel: tl.tensor,
    row_in: tl.tensor,
    column_in: tl.tensor,
    channel: tl.tensor,
    live: tl.tensor,
    S: tl.constexpr,
) -> tl.tuple:
    """What lies at a place of an output pixel's window, or zero, and whether that is no padding."""
    sample, row, column = unravel(pixel, S.out_height, S.out_width)
    row = row * S.row_step - S.top + row_in
    column = column * S.column_step - S.left + column_in
    if S.padded:
        live = live & (row >= 0) & (row < S.height) & (column >= 0) & (column < S.width)
    if S.gathering is None:
        at = ((sample * S.height + row) * S.width + column) * S.channels + channel
        values = tl.load(inlet.data + at, live, 0.0)
    else:
        values = _pictures(inlet, tl.minimum(sample, S.batch - 1), row, column, channel, live, S)
    return values, live


@triton.jit
def patches(inlet: tl.tuple, pixel: tl.tensor, term: tl.tensor, S: tl.constexpr) -> tl.tensor:
    """Part of the matrix that has a row for each output pixel, and a kernel's terms across."""
    live = (pixel < S.out_pixels) & (term < S.depth)
    row, rest = term // (S.columns * S.channels), term % (S.columns * S.channels)
    values, _ = under_window(inlet, pixel, row, rest // S.channels, term % S.channels, live, S)
    return values


@triton.jit
def _pictures(
    inlet: tl.tuple,
    sample: tl.tensor,
    row: tl.tensor,
    column: tl.tensor,
    channel: tl.tensor,
    live: tl.tensor,
    S: tl.constexpr,
) -> tl.tensor:
    place = row * S.width + column
    source = place
    if S.gathering.warped:
        warp = inlet.warps + 6 * sample
        source = _warped(warp, row, column, S.height) * S.width
        source += _warped(warp + 3, row, column, S.width)
    start = tl.load(inlet.indices + sample).to(tl.int64) * (S.height * S.width * S.channels)
    values = tl.load(inlet.data + start + (source * S.channels + channel), live, 0).to(tl.float32)
    if S.gathering.centred:
        values -= tl.load(inlet.offset + place * S.channels + channel, live, 0.0)
    return values * (1 / 255)


@triton.jit
def _warped(line: tl.tensor, row: tl.tensor, column: tl.tensor, LENGTH: tl.constexpr) -> tl.tensor:
    """One axis of `figbench.plan.warps.source_pixels`."""
    position = tl.load(line) * row + tl.load(line + 1) * column + tl.load(line + 2)
    return tl.minimum(tl.maximum(position >> FRACTION_BITS, 0), LENGTH - 1)


@triton.jit
def summed(
    parts: tl.tensor, at: tl.tensor, SIZE: tl.constexpr, PARTS: tl.constexpr, T: tl.constexpr
) -> tl.tensor:
    """The sum over the rows of (PARTS, SIZE). Unlike atomics, it adds in one order every time."""
    total = zeros(T.rows, T.columns)
    for first in range(0, PARTS, T.rows):
        part = first + tl.arange(0, T.rows)[:, None]
        live = (part < PARTS) & (at < SIZE)[None, :]
        total += tl.load(parts + part * SIZE + at[None, :], live, 0.0)
    return tl.sum(total, 0)
