"""Grids as sheets: in full, or as scores with stock beside tuned."""

from collections import defaultdict
from collections.abc import Sequence

from figbench.publish import notes
from figbench.publish.entries import Entry, ends, tied
from figbench.publish.grid import Grid, Row, Series
from figbench.publish.sheet import Document, Line, Sheet, Value
from figbench.report.words import counted, figure

_SCORE = "geomean: the geometric mean over the workloads, for rows that have them all."


def full(grids: Sequence[Grid]) -> Document:
    entries = [entry for grid in grids for row in grid.rows for entry in _shown(grid, row)]
    scored = any(map(_has_mean, grids))
    return Document([*map(_full, grids)], _notes(grids, entries, [_SCORE] * scored))


def summary(grids: Sequence[Grid], brief: bool = False) -> Document:
    """`brief` leaves out the software's versions."""
    scores = [row.score for grid in grids if grid.scored for row in grid.rows]
    remarks = ["gain: how many times better tuned is than stock; = if that is a tie."]
    remarks *= {"stock", "tuned"} <= {row.series.mode for grid in grids for row in grid.rows}
    if any(score.status == "incomplete" for score in scores):
        remarks.append("incomplete: a workload is missing or failed, so there is no mean.")
    if not all(grid.scored for grid in grids):
        remarks.append("ambiguous: a workload was measured in several ways, so there is no mean.")
    return Document([*map(_summary, grids)], _notes(grids, scores, remarks, brief))


def _notes(
    grids: Sequence[Grid], entries: list[Entry], remarks: list[str], brief: bool = False
) -> list[str]:
    cells = [cell for grid in grids for entry in grid.entries for cell in entry.cells]
    legend = notes.legend(entries, relative=bool(grids[0].baseline))
    return [*legend, *remarks, *notes.caveats(cells), *notes.software([] if brief else cells)]


def _has_mean(grid: Grid) -> bool:
    return grid.scored and len(grid.columns) > 1


def _shown(grid: Grid, row: Row) -> list[Entry]:
    return [*row.entries, row.score] if _has_mean(grid) else row.entries


def _full(grid: Grid) -> Sheet:
    lines = [_line(row.series, [row.series.mode], _shown(grid, row), grid) for row in grid.rows]
    return _sheet(grid.title, ["mode"], [*grid.columns, *["geomean"] * _has_mean(grid)], lines)


def _summary(grid: Grid) -> Sheet:
    modes = sorted({row.series.mode for row in grid.rows})
    scores: dict[Series, dict[str, Entry]] = defaultdict(dict)
    for row in grid.rows:
        score = row.score if grid.scored else Entry((), "ambiguous")
        scores[row.series._replace(mode="")][row.series.mode] = score
    lines = []
    for series, found in scores.items():
        entries = [found.get(mode, Entry((), "not run")) for mode in modes]
        line = _line(series, [], entries, grid)
        gain = [_gain(entries[0], entries[1], grid.metric.is_rate)] if len(modes) == 2 else []
        lines.append(line._replace(values=[*line.values, *gain]))
    over = (
        ", ".join(grid.columns) if len(grid.columns) < 5 else counted(len(grid.columns), "workload")
    )
    title = f"{grid.title}. {'The geometric mean of' if len(grid.columns) > 1 else 'Only'} {over}"
    return _sheet(title, [], [*modes, *["gain"] * (len(modes) == 2)], lines)


def _gain(stock: Entry, tuned: Entry, is_rate: bool) -> Value:
    if not (stock.sample and tuned.sample):
        return Value("")
    gain = tuned.sample.over(stock.sample) if is_rate else stock.sample.over(tuned.sample)
    return Value(f"{figure(gain.median)}x", ends(gain), marks="=" * tied(gain))


def _line(series: Series, more: list[str], entries: list[Entry], grid: Grid) -> Line:
    counts = sorted({entry.n for entry in entries if entry.n})
    values = []
    for entry in entries:
        aside = {"baseline": "baseline"}.get(entry.standing, entry.ends)
        aside = "quoted" if entry.status == "quoted" else aside
        aside += f" n={entry.n}" if entry.n and len(counts) > 1 else ""
        leads = not grid.baseline and entry.standing != ""
        values.append(Value(entry.text, aside.strip(), leads, entry.marks))
    n = "\N{EN DASH}".join(dict.fromkeys(map(str, counts[:1] + counts[-1:])))
    backend = f"{series.backend} ({series.variant})" if series.variant else series.backend
    return Line([backend, *more, n], values, series.device)


def _sheet(title: str, more: list[str], headings: list[str], lines: list[Line]) -> Sheet:
    if len(devices := {line.group for line in lines}) == 1:
        title, lines = f"{devices.pop()}. {title}", [line._replace(group="") for line in lines]
    return Sheet(title, ["backend", *more, "n"], headings, lines)
