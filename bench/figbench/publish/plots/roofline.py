"""Each result's arithmetic rate against its FLOPs a byte, under the device's measured ceilings."""

from collections import defaultdict
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from figbench.compare.cells import Cell
from figbench.compare.metrics import STEP
from figbench.errors import BadInput
from figbench.publish import notes
from figbench.publish.entries import entry_of, letters
from figbench.publish.plots.canvas import COLOURS, caption, label, panels, plain_log_ticks
from figbench.report import roofline
from figbench.report.format import Report
from figbench.report.words import figure as number

_MARKERS = "osD^vP*Xp<>h"
_EXPLANATION = (
    "The roof is the best that the probes reached. Bytes are the fewest that a step must move: the "
    "weights and the optimizer's state. FLOPs are those of direct convolutions, though Winograd's "
    "form does fewer. Hollow points are stock mode, and a point is the median over processes, with "
    "its 95% interval."
)


def draw(cells: Sequence[Cell], reports: Sequence[Report]) -> Figure:
    """The cells were gathered from these reports."""
    groups = defaultdict(list)
    for cell in cells:
        if cell.repeats and cell.result.task == "training":
            groups[cell.device, cell.work.precision].append(cell)
    roofs = {key: roof for key, group in groups.items() if (roof := _roof(group, reports))}
    if not roofs:
        raise BadInput("no result has measured ceilings, which a run probes when it ends")
    shown = [cell for key in roofs for cell in groups[key]]
    backends = sorted({cell.work.backend for cell in shown})
    workloads = dict.fromkeys(cell.work.workload for cell in shown)
    colours = {name: COLOURS[n % len(COLOURS)] for n, name in enumerate(backends)}
    markers = {name: _MARKERS[n % len(_MARKERS)] for n, name in enumerate(workloads)}

    figure, every_axes = panels(len(roofs), across=2, width=5, height=4.2)
    for axes, (key, roof) in zip(every_axes, roofs.items(), strict=True):
        axes.set(xscale="log", yscale="log", xlabel="FLOPs a byte", ylabel="GFLOP/s")
        axes.set_title(label(", ".join(key)))
        for cell in groups[key]:
            _point(axes, cell, reports, colours[cell.work.backend], markers[cell.work.workload])
        _draw_roof(axes, *roof)
        plain_log_ticks(axes, "x")
        plain_log_ticks(axes, "y")
    handles = [Line2D([], [], color=colour) for colour in colours.values()]
    handles += [Line2D([], [], color="grey", marker=each, ls="") for each in markers.values()]
    names = [label(name) for name in (*colours, *markers)]
    figure.legend(handles, names, loc="outside upper center", ncols=6, frameon=False)
    roofless = [f"{', '.join(key)} has no measured ceilings." for key in groups if key not in roofs]
    flags = notes.flag_marks({flag for cell in shown for flag in cell.flags})
    caption(figure, [_EXPLANATION, *flags, *roofless, *notes.caveats(cells)])
    return figure


def _roof(cells: list[Cell], reports: Sequence[Report]) -> tuple[float, float] | None:
    """GFLOP/s and GB/s."""
    numbers = {source.place[0] for cell in cells for source in cell.sources}
    probes = [probe for number in numbers for probe in reports[number].ceilings]
    rates = roofline.best(probes, cells[0].work.precision)
    flops, bandwidth = rates["arithmetic"] or 0, rates["memory"] or 0
    return (flops / 1e9, bandwidth / 1e9) if min(flops, bandwidth) > 0 else None


def _point(axes: Axes, cell: Cell, reports: Sequence[Report], colour: str, marker: str) -> None:
    workloads = reports[cell.sources[-1].place[0]].workloads
    workload = next((w for w in workloads if (w.name, w.batch) == cell.work[:2]), None)
    if workload is None:
        raise BadInput(f"{cell.label}: its workload is not among its report's workloads")
    work = roofline.work(workload, cell.work.mode, cell.result.timed_steps)
    milliseconds = entry_of(cell, STEP).shown
    assert milliseconds
    x, scale = work["arithmetic"] / work["memory"], work["arithmetic"] / 1e6
    y, face = scale / milliseconds.median, "none" if cell.work.mode == "stock" else colour
    axes.plot(x, y, marker, color=colour, markerfacecolor=face, markersize=4.5, alpha=0.75)
    if milliseconds.low and milliseconds.high:
        axes.vlines(x, scale / milliseconds.high, scale / milliseconds.low, colour, lw=0.6)
    axes.annotate(letters(cell.flags), (x, y), (4, -1), textcoords="offset points", fontsize=4.5)


def _draw_roof(axes: Axes, flops: float, bandwidth: float) -> None:
    ridge = flops / bandwidth
    left, right = axes.get_xlim()
    xs = [min(left / 1.2, ridge / 2), ridge, max(right * 1.2, ridge * 2)]
    axes.plot(xs, [min(flops, x * bandwidth) for x in xs], color="black", linewidth=1)
    text = f"{number(bandwidth)} GB/s, {number(flops)} GFLOP/s"
    axes.annotate(text, (xs[2], flops), (0, 3), textcoords="offset points", ha="right")
    axes.set(xlim=(xs[0], xs[2]), ylim=(None, max(flops * 1.4, axes.get_ylim()[1])))
