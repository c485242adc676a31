"""How tables, numbers and devices are written."""

import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table

if TYPE_CHECKING:
    from figbench.report.format import Device


def console(stderr: bool = False) -> Console:
    """Prints users' names and frameworks' messages as they are, never as markup."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def print_table(columns: Sequence[str], rows: Iterable[Sequence[str]], left: int) -> None:
    """The first `left` columns are text, the others numbers."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, heading in enumerate(columns):
        table.add_column(heading, justify="left" if index < left else "right")
    for row in rows:
        table.add_row(*row)
    output = console()
    if output.is_terminal:
        # Headings and prose wrap at their spaces; a number is never split or cut.
        for index, column in enumerate(table.columns):
            texts = [str(text) for text in column.cells]
            pieces = str(column.header).split() + (
                " ".join(texts).split() if index < left else texts
            )
            column.min_width = max(map(len, pieces), default=0)
    else:
        output.size = (10_000, output.height)
    output.print(table, crop=False)


def figure(value: float) -> str:
    """At least three significant digits, and no exponent."""
    decimals = max(0, 2 - math.floor(math.log10(value))) if value > 0 else 0
    return f"{value:,.{decimals}f}"


def device_text(device: "Device") -> str:
    return f"{device.name} ({device.uuid})" if device.uuid else f"the CPU ({device.name})"
