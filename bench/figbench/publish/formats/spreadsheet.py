"""CSV."""

import csv
import io
from collections.abc import Iterable, Mapping

from figbench.report.words import printable

Record = Mapping[str, str | float | bool | None]


def render(records: Iterable[Record]) -> str:
    """Every record has the same fields."""
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    for number, record in enumerate(records):
        if not number:
            writer.writerow(record)
        writer.writerow([_text(v) if isinstance(v, str) else v for v in record.values()])
    return output.getvalue()


def _text(text: str) -> str:
    """A spreadsheet would run what starts like a formula, unless an apostrophe comes first."""
    text = printable(text)
    # Where lists are separated by semicolons, one starts a new cell.
    if ";" in text:
        return ";".join(map(_text, text.split(";")))
    return f"'{text}" if text.lstrip(' "').startswith(("=", "+", "-", "@")) else text
