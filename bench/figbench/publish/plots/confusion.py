"""A confusion matrix."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from figbench.portable import Array
from figbench.publish.plots.canvas import label

MOST_LABELLED = 30


def draw(counts: Array, names: Sequence[str], title: str) -> Figure:
    """Shaded by the share of the true class."""
    side = 2.5 + 0.4 * min(len(names), MOST_LABELLED)
    figure = Figure(figsize=(side, side))
    axes = figure.add_subplot(xlabel="predicted", ylabel="true", title=label(title, int(11 * side)))
    shares = counts / np.maximum(1, counts.sum(axis=1, keepdims=True))
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    if len(names) <= MOST_LABELLED:
        ticks = [label(name[:24]) for name in names]
        slanted = max(map(len, ticks)) > 4
        axes.set_xticks(
            range(len(names)), ticks, rotation=45 * slanted, ha="right" if slanted else "center"
        )
        axes.set_yticks(range(len(names)), ticks)
        for row, column in np.argwhere(counts).tolist():
            colour = "white" if shares[row, column] > 0.55 else "black"
            axes.text(
                column, row, f"{counts[row, column]:,}", ha="center", va="center", color=colour
            )
    return figure
