"""Opening a user's data, with progress on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rich import progress

from figbench.cli.text import console, say
from figbench.report.words import printable
from figbench.sources.source import Source
from figbench.storage import writable_cache


@contextmanager
def bar(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """A total of 0 is an unknown one. Away from a terminal, the label alone is printed."""
    output = console(stderr=True)
    if not output.is_terminal:
        say(printable(label))
        yield lambda _: None
        return
    columns = (
        progress.BarColumn(bar_width=20),
        progress.TaskProgressColumn(),
        progress.TextColumn("{task.description}", markup=False),
    )
    # With no thread to draw it, since decoding forks.
    with progress.Progress(*columns, console=output, transient=True, auto_refresh=False) as shown:
        task = shown.add_task(printable(label), total=total or None)
        yield lambda done: shown.update(task, advance=done, refresh=True)


@contextmanager
def opened(path: Path) -> Iterator[Source]:
    with writable_cache(say), Source(path, bar) as source:
        yield source
