"""A grid of small pictures, each under a few words."""

import math
from collections.abc import Sequence

from matplotlib.figure import Figure

from figbench.portable import Array
from figbench.publish.plots.canvas import label

TILE_INCHES = 1.2
MOST_TILES = 120


def draw(tiles: Sequence[tuple[Array, str]], across: int, title: str) -> Figure:
    """The pictures are uint8, with 1 or 3 channels."""
    down = math.ceil(len(tiles) / across)
    lines = 1 + max((words.count("\n") for _, words in tiles), default=0)
    figure = Figure(figsize=(TILE_INCHES * across, (TILE_INCHES + 0.15 * lines) * down + 0.3))
    figure.suptitle(label(title, 100))
    for number, (picture, words) in enumerate(tiles, start=1):
        axes = figure.add_subplot(down, across, number, xticks=[], yticks=[])
        axes.imshow(picture, cmap="gray", vmin=0, vmax=255)
        axes.set_title("\n".join(label(line[:22]) for line in words.split("\n")), fontsize=8, pad=2)
        axes.spines[:].set(visible=True, color="0.8")
    return figure
