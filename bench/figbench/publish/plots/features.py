"""What each convolution makes of one picture."""

import math
from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from figbench.portable import Array
from figbench.publish.plots.canvas import caption, label

ACROSS = 16
MOST_MAPS = 128
WIDTH_INCHES = 10


def draw(picture: Array, maps: Mapping[str, Array], title: str) -> Figure:
    """Each layer's maps are (height, width, channels)."""
    mosaics = {name: _mosaic(each[..., :MOST_MAPS]) for name, each in maps.items()}
    heights = [1.3, *(min(8, WIDTH_INCHES * len(m) / m.shape[1]) + 0.3 for m in mosaics.values())]
    figure = Figure(figsize=(WIDTH_INCHES, sum(heights)))
    top, *others = figure.subplots(len(heights), height_ratios=heights)
    top.imshow(picture, cmap="gray", vmin=0, vmax=255)
    top.set_title(label(title, 100))
    for axes, (name, mosaic) in zip(others, mosaics.items(), strict=True):
        axes.imshow(mosaic, cmap="viridis", vmin=0, vmax=1, interpolation="nearest")
        cut = f", the first {MOST_MAPS}" * (maps[name].shape[-1] > MOST_MAPS)
        axes.set_title(name + cut, loc="left")
    for axes in (top, *others):
        axes.set_axis_off()
    caption(figure, ["Each map is stretched from its own least value to its own greatest."])
    return figure


def _mosaic(maps: Array) -> Array:
    height, width, count = maps.shape
    stretched = (maps - maps.min(axis=(0, 1))) / np.maximum(np.ptp(maps, axis=(0, 1)), 1e-12)
    down, gap = math.ceil(count / ACROSS), 1 + width // 40
    padding = [(0, gap), (0, gap), (0, down * ACROSS - count)]
    tiles = np.pad(stretched, padding, constant_values=np.nan)
    grid = tiles.reshape(height + gap, width + gap, down, ACROSS).transpose(2, 0, 3, 1)
    return grid.reshape(down * (height + gap), -1)
