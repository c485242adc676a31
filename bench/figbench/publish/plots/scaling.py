"""A metric against the batch size."""

from collections import defaultdict
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from figbench.compare.cells import Cell
from figbench.compare.metrics import Metric
from figbench.errors import BadInput
from figbench.publish import notes
from figbench.publish.entries import Entry, entry_of, letters
from figbench.publish.grid import series_of
from figbench.publish.plots.canvas import COLOURS, TooCrowded, caption, label, panels
from figbench.report.words import telling_apart

_MARKERS = "os^x"
MOST_STYLES = len(COLOURS) * len(_MARKERS)


def draw(cells: Sequence[Cell], metric: Metric) -> Figure:
    series = series_of(cells)
    groups: dict[tuple[str, ...], list[Cell]] = defaultdict(list)
    for cell in cells:
        work = cell.work
        groups[
            work.workload,
            work.precision,
            " ".join(filter(None, (metric.kind(cell), work.method.purpose))),
            work.spec,
            work.data,
        ].append(cell)
    swept = {key: each for key, each in groups.items() if len({c.work.batch for c in each}) > 1}
    if not swept:
        raise BadInput("no workload has two batch sizes; run with more than one --size or --batch")
    shown = [cell for group in swept.values() for cell in group]
    families = sorted({series[cell]._replace(mode="") for cell in shown})
    if len(families) > MOST_STYLES:
        raise TooCrowded("pairs of device and backend", len(families), MOST_STYLES)

    figure, every_axes = panels(len(swept), across=3, width=3.4, height=3)
    handles: dict[str, Line2D] = {}
    entries = []
    for axes, title, group in zip(every_axes, _titles([*swept]), swept.values(), strict=True):
        lines = defaultdict(list)
        for cell in sorted(group, key=lambda cell: cell.work.batch):
            entries.append(entry := entry_of(cell, metric))
            lines[series[cell]].append(entry)
        for name, points in sorted(lines.items()):
            line = _line(axes, points, families.index(name._replace(mode="")), name.mode)
            handles[label(" ".join((f"{name.device}:", *name[1:])).strip(), 70)] = line
        batches = sorted({cell.work.batch for cell in group})
        axes.set_xscale("log")
        axes.set_xticks(
            batches, [f"{batch:,}" for batch in batches], rotation=45 * (len(batches) > 6)
        )
        axes.xaxis.set_minor_locator(NullLocator())
        axes.set(title=label(title), xlabel="batch size", ylabel=metric.unit, ylim=(0, None))
    figure.legend(handles.values(), handles, loc="outside upper center", ncols=2, frameon=False)
    counts = sorted({entry.n for entry in entries if entry.n}) or [0]
    n = f"n is {' to '.join(dict.fromkeys(map(str, (counts[0], counts[-1]))))}."
    caption(figure, [*notes.legend(entries), n, *notes.caveats(shown)])
    return figure


def _titles(keys: list[tuple[str, ...]]) -> list[str]:
    alike = defaultdict(list)
    for *name, spec, data in keys:
        alike[tuple(name)].append({"spec": spec[:8], "data": data[:8]})
    variants = {name: iter(telling_apart(each)) for name, each in alike.items()}
    return [", ".join(filter(None, [*key[:3], next(variants[key[:3]])])) for key in keys]


def _line(axes: Axes, entries: list[Entry], family: int, mode: str) -> Line2D:
    colour = COLOURS[family % len(COLOURS)]
    points = [(entry.cells[0].work.batch, entry.shown, entry) for entry in entries if entry.shown]
    (line,) = axes.plot(
        [batch for batch, _, _ in points],
        [shown.median for _, shown, _ in points],
        color=colour,
        marker=_MARKERS[family % len(_MARKERS)],
        markerfacecolor="none",
        markersize=5,
        linestyle="--" if mode == "stock" else "-",
        linewidth=1.2,
    )
    for batch, shown, entry in points:
        if shown.low and shown.high:
            axes.vlines(batch, shown.low, shown.high, colour, linewidth=2.5, alpha=0.3)
        marks = "~" * entry.projected + letters(entry.flags)
        axes.annotate(marks, (batch, shown.median), (3, 2), textcoords="offset points", fontsize=5)
    return line
