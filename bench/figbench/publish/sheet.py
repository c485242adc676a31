"""A table of text that is not yet in any format."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Value(NamedTuple):
    text: str
    aside: str = ""
    """In smaller print, below or after."""
    strong: bool = False
    marks: str = ""
    """Raised, where the format allows."""

    @property
    def marked(self) -> str:
        return f"{self.text} [{self.marks}]" if self.marks else self.text


class Line(NamedTuple):
    labels: Sequence[str]
    values: Sequence[Value]
    group: str = ""
    """The device, where there are several."""


@dataclass
class Sheet:
    title: str
    label_headings: Sequence[str]
    value_headings: Sequence[str]
    lines: Sequence[Line]

    @property
    def grouped(self) -> bool:
        return any(line.group for line in self.lines)


@dataclass
class Document:
    sheets: Sequence[Sheet]
    notes: Sequence[str]
