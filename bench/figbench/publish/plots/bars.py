"""A table's figures as bars, with their intervals."""

import math
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from figbench.publish import notes
from figbench.publish.entries import Entry
from figbench.publish.grid import Grid, Series
from figbench.publish.plots.canvas import COLOURS, MOST_PANELS, TooCrowded, caption, label
from figbench.publish.sheet import Value

MOST_BARS = 48
ACROSS = 4


def draw(grids: Sequence[Grid]) -> Figure:
    if (count := sum(len(grid.columns) for grid in grids)) > MOST_PANELS:
        raise TooCrowded("panels", count, MOST_PANELS)
    if (count := max(len(grid.rows) for grid in grids)) > MOST_BARS:
        raise TooCrowded("bars in a panel", count, MOST_BARS)
    across = min(ACROSS, max(len(grid.columns) for grid in grids))
    heights = [0.4 + math.ceil(len(g.columns) / across) * (0.6 + 0.22 * len(g.rows)) for g in grids]
    several = len({row.series.device for grid in grids for row in grid.rows}) > 1
    figure = Figure(figsize=(max(7, 1.5 + 2 * several + 2.5 * across), sum(heights)))
    backends = sorted({row.series.backend for grid in grids for row in grid.rows})
    colours = {backend: COLOURS[n % len(COLOURS)] for n, backend in enumerate(backends)}
    parts = figure.subfigures(len(grids), 1, squeeze=False, height_ratios=heights)
    for grid, part in zip(grids, parts.flat, strict=True):
        _grid(part, grid, across, colours, several)
    entries = [entry for grid in grids for entry in grid.entries]
    cells = [cell for entry in entries for cell in entry.cells]
    legend = notes.legend(entries, relative=bool(grids[0].baseline), where="panel")
    caption(figure, [*legend, *notes.caveats(cells)])
    return figure


def _grid(part: SubFigure, grid: Grid, across: int, colours: dict[str, str], several: bool) -> None:
    title = grid.title if several else f"{grid.rows[0].series.device}. {grid.title}"
    part.suptitle(label(title, 45 + 25 * across), fontsize=10)
    down = math.ceil(len(grid.columns) / across)
    for number, column in enumerate(grid.columns):
        axes = part.add_subplot(down, across, number + 1)
        axes.set_title(label(column, 36))
        entries = [row.entries[number] for row in grid.rows]
        longest = max((_length(entry) for entry in entries), default=0) or 1
        # A wild interval runs off the edge rather than squashing every bar.
        longest = min(longest, 2 * max(e.shown.median if e.shown else 0 for e in entries)) or 1
        for place, (row, entry) in enumerate(zip(grid.rows, entries, strict=True)):
            _bar(axes, place, entry, row.series, colours[row.series.backend], longest)
        names = [label(_name(row.series, several), 200) for row in grid.rows]
        axes.set_yticks(range(len(names)), names if number % across == 0 else [""] * len(names))
        axes.tick_params(axis="y", length=0)
        axes.locator_params(axis="x", nbins=4)
        axes.set(xlim=(0, 1.75 * longest), ylim=(len(names) - 0.4, -0.6))
        if grid.baseline:
            axes.axvline(1, color="grey", linewidth=0.6, zorder=0)


def _length(entry: Entry) -> float:
    return max(entry.shown.median, entry.shown.high or 0) if entry.shown else 0


def _name(series: Series, with_device: bool) -> str:
    words = (f"{series.device}:" * with_device, series.backend, series.mode, series.variant)
    return " ".join(filter(None, words))


def _bar(axes: Axes, place: int, entry: Entry, series: Series, colour: str, longest: float) -> None:
    if shown := entry.shown:
        quoted = entry.status == "quoted"
        style = {"fill": False, "hatch": "///"} if quoted else {"color": colour}
        axes.barh(place, shown.median, 0.7, alpha=0.4 if series.mode == "stock" else 0.85, **style)
        if shown.low and shown.high:
            cut = shown.high > longest
            axes.plot([shown.low, min(shown.high, longest)], [place] * 2, "k-", linewidth=0.9)
            axes.plot(shown.low, place, "k|", markersize=4)
            axes.plot(min(shown.high, longest), place, "k>" if cut else "k|", markersize=4)
    text = Value(entry.text, marks=entry.marks).marked + f" n={entry.n}" * bool(entry.n)
    axes.text(min(_length(entry), longest) + 0.04 * longest, place, text, va="center", fontsize=7)
