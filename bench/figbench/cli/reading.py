"""From a command's paths and `--only` to cells."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from figbench.cli.text import say
from figbench.compare.cells import Cell, gather
from figbench.compare.selection import resolve, selected
from figbench.errors import BadInput
from figbench.publish.notes import unfinished
from figbench.report.file import find, read_outline
from figbench.report.outline import Outline
from figbench.report.words import printable


def read_cells(paths: Sequence[Path], only: Sequence[str]) -> list[Cell]:
    return chosen(map(read_outline, find(paths)), only)


def chosen(reports: Iterable[Outline], only: Sequence[str]) -> list[Cell]:
    if not (cells := gather(reports)):
        raise BadInput("the reports have no results")
    if not (cells := selected(resolve("--only", only, cells), cells)):
        raise BadInput(f"--only: no result is all of {', '.join(only)}")
    # Not every format has a place for this.
    for line in unfinished(cells):
        say(printable(line))
    return cells
