"""Names that are unique in an export, and the same from one night to the next."""

from collections.abc import Sequence

from figbench.compare.cells import Cell, variants
from figbench.report.words import printable


def names(cells: Sequence[Cell], with_device: bool) -> dict[Cell, str]:
    variant = variants(cells)
    return {
        cell: printable(
            f"{cell.label}{f' ({variant[cell]})' * bool(variant[cell])}"
            f"{f' on {cell.device}' * with_device}"
        )
        for cell in cells
    }
