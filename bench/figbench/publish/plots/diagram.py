"""A model as a column of boxes."""

from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from figbench.publish.plots.canvas import COLOURS, label
from figbench.report.words import counted
from figbench.spec.layers import settings_text, shape_text
from figbench.spec.workload import Workload

_COLOURS = {"conv": COLOURS[0], "dense": COLOURS[1], "max_pool": COLOURS[2], "srelu": COLOURS[4]}
_HALF_BOX = 0.32


def draw(workload: Workload) -> Figure:
    boxes = [("input", "", workload.input.shape, 0)] + [
        (n.layer.kind, settings_text(n.layer), n.output_shape, sum(p.size for p in n.parameters))
        for n in workload.nodes
    ]
    figure = Figure(figsize=(6.5, 0.5 * len(boxes) + 0.5))
    axes = figure.add_subplot(xlim=(-0.3, 1.35), ylim=(len(boxes) - 0.3, -0.5))
    axes.set_axis_off()
    axes.set_title(label(f"{workload.name}: {counted(workload.parameter_count, 'parameter')}", 80))
    for y, (kind, settings, shape, parameters) in enumerate(boxes):
        colour = _COLOURS.get(kind, "0.5")
        axes.add_patch(
            Rectangle((0, y - _HALF_BOX), 1, 2 * _HALF_BOX, fc=(colour, 0.15), ec=colour)
        )
        axes.text(0.5, y - 0.13 * bool(settings), kind, ha="center", va="center", weight="bold")
        axes.text(0.5, y + 0.15, settings, ha="center", va="center", fontsize=7)
        axes.text(-0.03, y, shape_text(shape), ha="right", va="center")
        axes.text(1.03, y, counted(parameters, "parameter") if parameters else "", va="center")
        if y:
            arrow = {"arrowstyle": "->", "color": "0.4", "shrinkA": 0, "shrinkB": 0}
            axes.annotate("", (0.5, y - _HALF_BOX), (0.5, y - 1 + _HALF_BOX), arrowprops=arrow)
    return figure
