"""Each device's step time from run to run."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from figbench.compare.cells import Cell, Setup, Work
from figbench.compare.metrics import Metric
from figbench.errors import BadInput
from figbench.publish.plots.canvas import COLOURS, caption, label, panels
from figbench.report.summary import Sample
from figbench.report.words import timestamp

_GUIDE = (
    "A point is the median over one run's processes, and the band its 95% interval. A dotted line "
    "marks new software or a new driver, a cross a failed run, and a ring a flagged one."
)
_CROWD = "With so many devices, they are not named; choose some with --only."


class _Point(NamedTuple):
    time: Any
    sample: Sample | None
    flagged: bool
    setup: Setup


def draw(cells: Sequence[Cell], metric: Metric) -> Figure:
    trends: dict[Work, dict[str, list[_Point]]] = defaultdict(lambda: defaultdict(list))
    titles = {}
    for cell in cells:
        trends[cell.work][cell.device] += _points(cell, metric)
        titles[cell.work] = f"{cell.label}, over {cell.work.method.window}"
    shown = {w: each for w, each in trends.items() if any(len(p) > 1 for p in each.values())}
    if not shown:
        raise BadInput("no device has two runs of the same work")
    devices = sorted({device for each in shown.values() for device in each})
    named = len(devices) <= len(COLOURS) * 2
    styles: dict[str, dict[str, Any]] = {
        device: {
            "color": COLOURS[n % len(COLOURS)],
            "linestyle": "--" if n >= len(COLOURS) else "-",
        }
        for n, device in enumerate(devices)
    }
    figure, every_axes = panels(len(shown), across=2, width=4.8, height=2.4)
    for axes, (work, lines) in zip(every_axes, shown.items(), strict=True):
        for device, points in lines.items():
            style = styles[device] if named else {"color": COLOURS[0], "alpha": 0.3}
            _line(axes, sorted(points, key=lambda point: point.time), style, with_band=named)
        locator: Any = AutoDateLocator(minticks=3, maxticks=7, tz=UTC)  # type: ignore[no-untyped-call]
        axes.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator, UTC))  # type: ignore[no-untyped-call]
        axes.set(title=label(titles[work], 70), ylabel=metric.unit)
    if named:
        handles = [Line2D([], [], **style) for style in styles.values()]
        names = [label(device, 70) for device in devices]
        figure.legend(handles, names, loc="outside upper center", ncols=2, frameon=False)
    caption(figure, [_GUIDE, "The vertical axis does not start at zero.", *[_CROWD] * (not named)])
    return figure


def _points(cell: Cell, metric: Metric) -> list[_Point]:
    runs = defaultdict(list)
    for source in cell.sources:
        runs[source.report.started].append(source)
    return [
        _Point(
            datetime.fromtimestamp(timestamp(started), UTC),
            metric.sample(run := Cell(cell.unit, cell.work, cell.setup, sources)),
            any(flag != "noisy" for flag in run.flags),
            cell.setup,
        )
        for started, sources in runs.items()
    ]


def _line(axes: Axes, points: list[_Point], style: dict[str, Any], with_band: bool) -> None:
    known = [(point, point.sample.interval()) for point in points if point.sample]
    times, colour = [point.time for point, _ in known], style["color"]
    axes.plot(times, [each.median for _, each in known], marker=".", markersize=3, lw=0.9, **style)
    if with_band:
        lows, highs = ([getattr(e, end) or e.median for _, e in known] for end in ("low", "high"))
        axes.fill_between(times, lows, highs, color=colour, alpha=0.1, linewidth=0)
    if flagged := [(point.time, each.median) for point, each in known if point.flagged]:
        axes.plot(*zip(*flagged, strict=True), "o", color=colour, markerfacecolor="none", ms=5)
    if failed := [point.time for point in points if not point.sample]:
        axes.plot(
            failed, [0.96] * len(failed), "x", color=colour, transform=axes.get_xaxis_transform()
        )
    changes = {now.time for (was, _), (now, _) in pairwise(known) if was.setup != now.setup}
    for time in sorted(changes) if with_band else ():
        axes.axvline(time, color="grey", linestyle=":", linewidth=0.8)
