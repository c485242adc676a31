"""Plain text. Rich's tables would take seconds over a thousand reports."""

import textwrap
from collections.abc import Iterator, Sequence

from rich.cells import cell_len

from figbench.publish.sheet import Document, Sheet
from figbench.report.words import printable

_GAP = "  "


def render(document: Document, width: int | None = None) -> str:
    """Columns that do not fit the width continue in a further table, so no number is cut."""
    lines = [line for sheet in document.sheets for line in _sheet(sheet, width)]
    lines += [line for note in document.notes for line in _wrapped(note, width)]
    return "\n".join(lines) + "\n"


def _wrapped(text: str, width: int | None) -> list[str]:
    text = printable(text)
    if width is None:
        return [text]
    return textwrap.wrap(text, width, subsequent_indent=_GAP, break_on_hyphens=False)


def _sheet(sheet: Sheet, width: int | None) -> Iterator[str]:
    rows = [[*sheet.label_headings, *sheet.value_headings]]
    starts: dict[str, int] = {}
    for line in sheet.lines:
        starts.setdefault(line.group, len(rows))
        rows.append([*line.labels, *(value.marked for value in line.values)])
        if any(asides := [value.aside for value in line.values]):
            rows.append([*[""] * len(line.labels), *asides])
    groups = {number: printable(group) for group, number in starts.items() if group}
    count = len(sheet.label_headings)
    columns = [_padded(column, n < count) for n, column in enumerate(zip(*rows, strict=True))]

    yield from (*_wrapped(sheet.title, width), "")
    for panel in _panels(columns[:count], columns[count:], width):
        heading, *body = map(_GAP.join, zip(*panel, strict=True))
        yield from (heading.rstrip(), "-" * cell_len(heading))
        for number, text in enumerate(body, start=1):
            if number in groups:
                yield f"{groups[number]}:"
            yield text.rstrip()
        yield ""


def _padded(column: Sequence[str], is_label: bool) -> list[str]:
    texts = [*map(printable, column)]
    # Figures are all one cell a character wide; only names may not be.
    lengths = [cell_len(text) if is_label or not n else len(text) for n, text in enumerate(texts)]
    widest = max(lengths)
    fills = [" " * (widest - length) for length in lengths]
    return [t + fill if is_label else fill + t for t, fill in zip(texts, fills, strict=True)]


def _panels(
    labels: list[list[str]], values: list[list[str]], width: int | None
) -> Iterator[list[list[str]]]:
    panel = list(labels)
    for column in values:
        heading = _GAP.join(each[0] for each in (*panel, column)) if width else ""
        if width and len(panel) > len(labels) and cell_len(heading) > width:
            yield panel
            panel = list(labels)
        panel.append(column)
    yield panel
