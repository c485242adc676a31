"""How work is cut into programs. Where there are several ways, the first fits every card."""

from dataclasses import replace
from typing import NamedTuple

from triton import cdiv, next_power_of_2

from figbench_triton.forms import Arithmetic, Sliding, Tile

PROGRAMS = 256
"""Enough to give each multiprocessor of a large card about two."""
ELEMENTS = 1024
"""Of an elementwise program."""
MOST_FUSED_BATCH = 64


def _side(length: int, most: int) -> int:
    return max(16, min(next_power_of_2(length), most))  # 16 is the least that `tl.dot` takes


class _Limits(NamedTuple):
    rows: int
    columns: int
    depth: int
    warps: int
    stages: int
    programs: int
    """How many to make, where the terms may be shared out."""


# Under 64 rows or 4 warps, Hopper uses its older matrix instructions, which take any layout.
_WITH_MATRIX_UNITS = (
    _Limits(64, 64, 32, 4, 3, 2 * PROGRAMS),
    _Limits(128, 128, 32, 8, 3, PROGRAMS),
    _Limits(128, 64, 32, 4, 3, PROGRAMS),
    _Limits(128, 64, 32, 4, 1, 4 * PROGRAMS),
    _Limits(64, 64, 32, 2, 3, 2 * PROGRAMS),
    _Limits(64, 64, 16, 2, 4, 4 * PROGRAMS),
    _Limits(32, 64, 32, 2, 3, 4 * PROGRAMS),
    _Limits(32, 64, 64, 4, 3, 2 * PROGRAMS),
    _Limits(16, 32, 128, 4, 3, 2 * PROGRAMS),
    _Limits(32, 32, 32, 1, 2, 8 * PROGRAMS),
)
# Without them operands live in registers, and a large tile takes long to compile.
_WITHOUT = (
    _Limits(64, 64, 32, 4, 3, 2 * PROGRAMS),
    _Limits(64, 64, 16, 4, 3, 4 * PROGRAMS),
    _Limits(32, 32, 32, 2, 2, 4 * PROGRAMS),
)


def product(rows: int, columns: int, terms: int, arithmetic: Arithmetic, split: bool) -> list[Tile]:
    """`split` allows the terms to be shared out, if there are too few tiles to fill the card."""

    def within(most: _Limits) -> Tile:
        down, across = _side(rows, most.rows), _side(columns, most.columns)
        depth = _side(terms, most.depth)
        tiles, rounds = cdiv(rows, down) * cdiv(columns, across), cdiv(terms, depth)
        parts = min(most.programs // tiles, rounds // 2) if split else 1
        # Few parts would not repay the kernel that adds them up.
        span = depth * cdiv(rounds, parts if parts >= 4 else 1)
        return Tile(down, across, depth, cdiv(terms, span), span, most.warps, most.stages)

    plain = arithmetic.products == "ieee" and not arithmetic.narrow
    return [within(limits) for limits in (_WITHOUT if plain else _WITH_MATRIX_UNITS)]


def fuses_dense_backward(dense: Sliding) -> bool:
    """One program needs the whole batch at once, and there is one for every few inputs."""
    return dense.batch <= MOST_FUSED_BATCH and 4 * dense.channels >= dense.filters


def dense_backward(dense: Sliding) -> list[Tile]:
    """Rows and columns of the kernel, and the batch as depth."""
    batch = _side(dense.batch, MOST_FUSED_BATCH)
    ways = (
        (32, 64, 4, 1),
        (16, 128, 4, 1),
        (16, 128, 4, 3),
        (16, 256, 8, 1),
        (16, 64, 2, 1),
        (32, 64, 4, 3),
        (16, 512, 8, 1),
        (64, 32, 4, 2),
    )
    return [
        Tile(rows, _side(dense.filters, columns), batch, warps=warps, stages=stages)
        for rows, columns, warps, stages in ways
    ]


def over_the_batch(batch: int) -> list[Tile]:
    """For a kernel that sums each of many features over the batch."""
    ways = ((4, 256, 4), (32, 32, 4), (8, 128, 4), (4, 64, 1), (8, 32, 1))
    return [
        Tile(min(next_power_of_2(batch), rows), columns, warps=warps, stages=1)
        for rows, columns, warps in ways
    ]


def elementwise(rows: int = 1) -> list[Tile]:
    ways = ((ELEMENTS, 4), (256, 4), (512, 4))
    return [Tile(rows, columns, warps=warps, stages=1) for columns, warps in ways]


def pool_cells(pool: Sliding) -> list[Tile]:
    """Rows are the places of a cell, which is as large as the pool's stride."""
    places = pool.row_step * pool.column_step
    rows = min(next_power_of_2(places), 4)
    return [replace(tile, parts=cdiv(places, rows)) for tile in elementwise(rows)]


def summing(terms: int, columns: int) -> Tile:
    """For a sum down `terms` rows, narrow enough to make many programs."""
    rows = min(next_power_of_2(terms), 32)
    across = min(max(next_power_of_2(columns // PROGRAMS or 1), 32, 128 // rows), ELEMENTS // rows)
    return Tile(rows, across, span=terms, stages=1)


def column_norms(rows: int, columns: int) -> Tile:
    tile = summing(rows, columns)
    parts = max(1, min(4 * PROGRAMS // cdiv(columns, tile.columns), rows // 256, 32))
    span = tile.rows * cdiv(rows, tile.rows * parts)
    return Tile(tile.rows, tile.columns, parts=cdiv(rows, span), span=span, stages=1)


def logits(batch: int, classes: int) -> Tile:
    columns = _side(classes, 256)
    return Tile(_side(batch, 4 * ELEMENTS // max(columns, 64)), columns, stages=1)
