"""How work is cut into programs. It follows from shapes alone, so it is the same in every run."""

from triton import cdiv, next_power_of_2

from figbench_triton.forms import Arithmetic, Sliding, Tile

PROGRAMS = 256
"""Enough to give each multiprocessor of a large card about two."""
ELEMENTS = 1024
"""Of an elementwise program."""
MOST_FUSED_BATCH = 64


def _side(length: int, most: int) -> int:
    return max(16, min(next_power_of_2(length), most))  # 16 is the least that `tl.dot` takes


def product(rows: int, columns: int, terms: int, arithmetic: Arithmetic, split: bool) -> Tile:
    """`split` allows the terms to be shared out, if there are too few tiles to fill the card."""
    # Without matrix units, operands live in registers. All sizes fit 99 kB of shared memory.
    most = 64 if arithmetic.products == "ieee" and not arithmetic.narrow else 128
    down, across = _side(rows, most), _side(columns, most)
    depth = _side(terms, 32)
    if down > 64 and cdiv(rows, down) * cdiv(columns, across) < PROGRAMS:
        down = 64
    tiles, rounds = cdiv(rows, down) * cdiv(columns, across), cdiv(terms, depth)
    # Few or short parts would not repay the kernel that adds them up.
    parts = min(PROGRAMS // tiles, rounds // 4) if split and 4 * tiles <= PROGRAMS else 1
    span = depth * cdiv(rounds, parts if parts >= 8 else 1)
    warps = 8 if down * across >= 128 * 64 else 4
    return Tile(down, across, depth, cdiv(terms, span), span, warps)


def fuses_dense_backward(dense: Sliding) -> bool:
    """One program needs the whole batch at once, and there is one for every few inputs."""
    return dense.batch <= MOST_FUSED_BATCH and 4 * dense.channels >= dense.filters


def dense_backward(dense: Sliding) -> Tile:
    """Rows and columns of the kernel, and the batch as depth."""
    rows, columns = (32, 64) if dense.channels >= 32 * PROGRAMS else (16, 128)
    batch = _side(dense.batch, MOST_FUSED_BATCH)
    warps = 8 if batch > 32 else 4
    return Tile(rows, _side(dense.filters, columns), batch, warps=warps, stages=1)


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
