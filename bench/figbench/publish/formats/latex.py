"""LaTeX, needing no package but booktabs."""

from collections.abc import Iterable, Iterator

from figbench.publish.sheet import Document, Sheet, Value
from figbench.report.words import printable

COLUMNS_A_PAGE = 4

_ESCAPES = str.maketrans(
    {character: rf"\{character}" for character in "#$%&_{}"}
    # In braces, since the \\ of the row above would take these as its arguments.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"$\sim$",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "`": r"\textasciigrave{}",
        "-": "{-}",
        "\N{EN DASH}": "--",
    }
)


def render(document: Document) -> str:
    """Not floats, so that the notes stay with their figures."""
    lines = [r"% Needs \usepackage{booktabs}", r"\begingroup\small\setlength{\parindent}{0pt}"]
    for sheet in document.sheets:
        lines.append(rf"{escaped(sheet.title)}\par\nobreak\smallskip")
        for start in range(0, len(sheet.value_headings), COLUMNS_A_PAGE):
            lines += _tabular(sheet, slice(start, start + COLUMNS_A_PAGE))
    lines += [r"\footnotesize\raggedright", *(rf"{escaped(note)}\par" for note in document.notes)]
    return "\n".join([*lines, r"\endgroup", ""])


def escaped(text: str) -> str:
    return printable(text).translate(_ESCAPES)


def _tabular(sheet: Sheet, part: slice) -> Iterator[str]:
    headings = sheet.value_headings[part]
    columns = "l" * len(sheet.label_headings) + "r" * len(headings)
    yield from (rf"\begin{{tabular}}{{{columns}}}", r"\toprule")
    yield from (_row(map(escaped, [*sheet.label_headings, *headings])), r"\midrule")
    group = ""
    for line in sheet.lines:
        if line.group != group:
            group = line.group
            yield rf"\multicolumn{{{len(columns)}}}{{l}}{{\emph{{{escaped(group)}}}}} \\"
        values = line.values[part]
        yield _row([*map(escaped, line.labels), *map(_figure, values)])
        if any(value.aside for value in values):
            asides = (rf"{{\scriptsize {escaped(value.aside)}}}" for value in values)
            yield _row([*[""] * len(line.labels), *asides])
    yield from (r"\bottomrule", r"\end{tabular}\par\bigskip")


def _row(cells: Iterable[str]) -> str:
    return rf"{' & '.join(cells)} \\"


def _figure(value: Value) -> str:
    text = rf"\textbf{{{escaped(value.text)}}}" if value.strong else escaped(value.text)
    return rf"{text}\textsuperscript{{{escaped(value.marks)}}}" if value.marks else text
