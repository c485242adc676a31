"""Bringing a picture to a workload's input."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from PIL import Image

from figbench.errors import BadInput
from figbench.portable import Array
from figbench.spec.workload import Workload

THUMBNAIL_PIXELS = 400


class Frame(NamedTuple):
    height: int
    width: int
    channels: int
    crop: bool = False

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.height, self.width, self.channels

    def window(self, height: int, width: int) -> tuple[int, int]:
        """The size of the middle part of a picture that is shown."""
        if not self.crop:
            return height, width
        return (
            max(1, min(height, width * self.height // self.width)),
            max(1, min(width, height * self.width // self.height)),
        )

    def surplus(self, height: int, width: int) -> int:
        """How many times smaller a picture could be, and still fill the frame."""
        return min(height // self.height, width // self.width)

    def fit(self, picture: Array) -> Array:
        """Whole blocks are averaged, and then the nearest pixels taken. Only integers are used,
        so that every machine gets the same bytes."""
        if picture.shape[:2] != self.shape[:2]:
            height, width = self.window(*picture.shape[:2])
            top, left = (picture.shape[0] - height) // 2, (picture.shape[1] - width) // 2
            picture = picture[top : top + height, left : left + width]
            down, across = max(1, height // self.height), max(1, width // self.width)
            if down * across > 1:
                picture = np.asarray(Image.fromarray(picture).reduce((across, down)))
            # Single bytes are picked twice as fast as pixels of three.
            rows = picture.take(_nearest(height, down, self.height), 0).reshape(self.height, -1)
            picture = rows.take(_nearest(width, across, self.width, 3), 1).reshape(len(rows), -1, 3)
        if self.channels == 1:
            return np.asarray(Image.fromarray(picture).convert("L"))[..., None]
        return picture


def frame_of(workload: Workload) -> Frame:
    if workload.input.shape[2] not in (1, 3):
        raise BadInput(
            f"{workload.name} takes {workload.input.shape[2]} channels, and pictures from files "
            "have 1 or 3"
        )
    return Frame(*workload.input.shape, crop=workload.data.fit == "crop")


def thumbnail_of(picture: Array) -> Frame:
    shrink = 1 + max(picture.shape) // THUMBNAIL_PIXELS
    return Frame(max(1, picture.shape[0] // shrink), max(1, picture.shape[1] // shrink), 3)


@lru_cache(maxsize=4096)
def _nearest(length: int, block: int, wanted: int, channels: int = 1) -> Array:
    pixels = (2 * np.arange(wanted) + 1) * length // (2 * wanted * block)
    return (channels * pixels[:, None] + np.arange(channels)).ravel()
