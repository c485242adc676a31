"""How tables, numbers and devices are written."""

import sys
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table

if TYPE_CHECKING:
    from figbench.report.format import Device

LABELS = ("workload", "backend", "mode", "precision", "batch")
"""The fields that tell a run's results apart."""


def say(line: str) -> None:
    """Progress. If its disk is full or its terminal has gone, that is no reason to stop."""
    with suppress(OSError):
        print(line, file=sys.stderr, flush=True)


class Plainly:
    """Listens to a worker without a progress bar."""

    def __init__(self, with_stages: bool = False) -> None:
        self._with_stages = with_stages

    def stage(self, name: str) -> None:
        if self._with_stages:
            say(name)

    def say(self, line: str) -> None:
        say(line)


def console(stderr: bool = False) -> Console:
    """Prints users' names and frameworks' messages as they are, never as markup."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def print_table(
    columns: Sequence[str], rows: Iterable[Sequence[str]], text: Collection[str]
) -> None:
    """The columns named in `text` are words, and the others numbers."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in columns:
        table.add_column(heading, justify="left" if heading in text else "right")
    for row in rows:
        table.add_row(*row)
    output = console()
    if output.is_terminal:
        # Headings and prose wrap at their spaces; a number is never split or cut.
        for column in table.columns:
            texts = [str(text) for text in column.cells]
            pieces = str(column.header).split() + (
                " ".join(texts).split() if column.justify == "left" else texts
            )
            column.min_width = max(map(len, pieces), default=0)
    else:
        output.size = (10_000, output.height)
    output.print(table, crop=False)


def device_text(device: "Device") -> str:
    return f"{device.name} ({device.uuid})" if device.uuid else f"the CPU ({device.name})"
