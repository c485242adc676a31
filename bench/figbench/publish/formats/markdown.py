"""GitHub's Markdown."""

import re
from collections.abc import Iterable, Iterator

from figbench.publish.sheet import Document, Sheet, Value
from figbench.report.words import printable

# Markup, the starts of links and mentions, and whatever would begin a block.
_SPECIAL = re.compile(
    r"[\\`*\[\]<>|&~$#@]|_(?![^\W_])|(?<![^\W_])_|:(?=\S)(?!\d)|(?<=www)\.|^[-+=]|(?<=\d)[.)](?= )",
    re.I,
)


def render(document: Document) -> str:
    lines = [line for sheet in document.sheets for line in _sheet(sheet)]
    return "\n".join([*lines, *(f"- {escaped(note)}" for note in document.notes), ""])


def escaped(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", printable(text).strip())


def _sheet(sheet: Sheet) -> Iterator[str]:
    grouped = sheet.grouped
    labels = [*["device"] * grouped, *sheet.label_headings]
    yield from (escaped(sheet.title), "")
    yield _row(map(escaped, [*labels, *sheet.value_headings]))
    yield "|" + "---|" * len(labels) + "--:|" * len(sheet.value_headings)
    for line in sheet.lines:
        yield _row(
            [*map(escaped, [*[line.group] * grouped, *line.labels]), *map(_value, line.values)]
        )
    yield ""


def _row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _value(value: Value) -> str:
    """Values are figbench's own words, in which only the mark of the best is markup."""
    text = value.marked.replace("*", r"\*")
    text = f"**{text}**" if value.strong else text
    return f"{text} ({value.aside})" if value.aside else text
