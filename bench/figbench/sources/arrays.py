"""Pictures and labels that a file holds as two arrays."""

import numpy as np

from figbench.errors import BadInput
from figbench.portable import Array
from figbench.sources.contents import MOST_CLASSES, Part
from figbench.sources.pixels import as_bytes, as_rgb, require_picture_shape
from figbench.spec.layers import shape_text


def part_of(pictures: Array, labels: Array, classes: int = MOST_CLASSES) -> Part:
    if pictures.ndim == 4 and pictures.shape[1] in (1, 3) and pictures.shape[3] > 4:
        pictures = pictures.transpose(0, 2, 3, 1)
    require_picture_shape(pictures.shape[1:])
    numbers = whole_labels(labels, classes)
    if len(numbers) != len(pictures):
        raise BadInput(f"there are {len(pictures):,} pictures, but {len(numbers):,} labels")
    pixels = as_bytes(pictures) if numbers else pictures
    return Part(len(numbers), lambda index, _: (as_rgb(pixels[index]), numbers[index]))


def whole_labels(labels: Array, classes: int) -> list[int]:
    if labels.dtype.kind not in "biuf":
        raise BadInput(f"expected labels to be numbers, got {labels.dtype}")
    # Rows without columns take no room in a file, so there may be billions to sum.
    columns = labels.shape[1] if labels.ndim == 2 else 0
    if columns == 1:
        labels = labels[:, 0]
    elif columns and np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) == 1).all():
        labels = labels.argmax(axis=1)
    if labels.ndim != 1:
        raise BadInput(f"expected one label a picture, got labels of {shape_text(labels.shape)}")
    return [label_of(value, classes, f"picture {n:,}") for n, value in enumerate(labels.tolist())]


def label_of(value: float, classes: int, owner: str) -> int:
    if not (0 <= value < classes and value == int(value)):
        raise BadInput(
            f"the label of {owner} is {value:g}, which is out of range: expected a whole number "
            f"from 0 to {classes - 1:,}"
        )
    return int(value)
