"""The FigTab tutorial's HDF5 files: a data set `img_<i>` and another `cls_<i>` for each picture.

h5py's low-level interface is used, since its `Dataset` objects cost more than the reading.
"""

import re
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from h5py import h5d, h5s, h5t

from figbench.data import figtab_file
from figbench.errors import BadInput
from figbench.portable import Array
from figbench.sources.arrays import label_of
from figbench.sources.contents import MOST_CLASSES, Contents, Part, reading
from figbench.sources.listing import File, some
from figbench.sources.pixels import as_bytes, as_rgb, full_scale, require_picture_shape

SIGNATURE = b"\x89HDF\r\n\x1a\n"
SCALE_FROM = 50
_KEY = re.compile(rb"(img|cls)_([0-9]+)")


def may_hold_pictures(file: File) -> bool:
    """Unlike the file of a model. A damaged file may."""
    with suppress(Exception), _opened(file) as root:
        return bool(root.id.links.iterate(lambda name: _KEY.fullmatch(name))[0])
    return True


def read(file: File) -> Contents:
    with reading(file, "HDF5 file"), _opened(file) as root:
        names: list[bytes] = []
        root.id.links.iterate(names.append)
        numbers: dict[bytes, set[bytes]] = {b"img": set(), b"cls": set()}
        for key in filter(None, map(_KEY.fullmatch, names)):
            numbers[key[1]].add(key[2])
        if not numbers[b"img"]:
            found = some([name.decode(errors="replace") for name in names]) or "nothing"
            raise BadInput(f"expected the FigTab layout, with img_0 and cls_0; it has {found}")
        if unpaired := numbers[b"img"] ^ numbers[b"cls"]:
            number = min(unpaired, key=int).decode()
            raise BadInput(f"it has only one of img_{number} and cls_{number}")
        classes = _class_count(root)
    reader = _Reader(file, sorted(numbers[b"img"], key=lambda n: (int(n), n)), classes)
    labels = [*map(str, range(classes))] if classes else None
    return Contents("FigTab HDF5", {"train": Part(len(reader.numbers), reader.read)}, labels)


def _opened(file: File) -> Any:
    return figtab_file.opened(file.location, "r")


def _class_count(root: Any) -> int | None:
    if getattr(root.get("num_classes"), "size", 0) == 1:
        count = int(np.asarray(root["num_classes"]).item())
        if not 0 < count <= MOST_CLASSES:
            raise BadInput(f"expected num_classes from 1 to {MOST_CLASSES:,}, got {count:,}")
        return count
    if 1 < (count := getattr(root.get("features"), "size", 0)) <= MOST_CLASSES:
        return count if root["features"][()].tolist() == [*range(count)] else None
    return None


class _Reader:
    def __init__(self, file: File, numbers: list[bytes], classes: int | None) -> None:
        self.numbers, self._file, self._classes = numbers, file, classes or MOST_CLASSES
        self._label, self._one = np.empty(1), h5s.create_simple((1,))

    @cached_property
    def _root(self) -> Any:
        """Opened by each process that reads."""
        return _opened(self._file)

    @cached_property
    def _scale(self) -> int:
        """Of a file that is not in bytes. One dark picture alone would mislead."""
        return max(full_scale(self._root[b"img_" + n][()]) for n in self.numbers[:SCALE_FROM])

    def read(self, index: int, _: object) -> tuple[Array, int]:
        number = self.numbers[index]
        with reading(self._file, "HDF5 file"):
            return self._picture(b"img_" + number), self._class(number)

    def _picture(self, name: bytes) -> Array:
        stored = h5d.open(self._root.id, name)
        try:
            require_picture_shape(shape := stored.shape)
            if not stored.get_storage_size():
                raise BadInput("its pixels were never written")
            if stored.get_type() == h5t.NATIVE_UINT8:
                stored.read(
                    h5s.ALL, h5s.ALL, picture := np.empty(shape, np.uint8), h5t.NATIVE_UINT8
                )
                return as_rgb(picture)
            return as_rgb(as_bytes(self._root[name][()], self._scale))
        except BadInput as error:
            raise BadInput(f"{name.decode()}: {error}") from None

    def _class(self, number: bytes) -> int:
        stored, owner = h5d.open(self._root.id, b"cls_" + number), f"img_{number.decode()}"
        try:
            # HDF5 converts a number of any width, and refuses text or more than one value.
            stored.read(self._one, h5s.ALL, self._label, h5t.NATIVE_DOUBLE)
        except (OSError, TypeError):
            stored = self._root[b"cls_" + number]
            if stored.size != 1 or stored.dtype.kind not in "biuf":
                raise BadInput(f"expected the label of {owner} to be one number") from None
            self._label[:] = stored[()]
        return label_of(self._label.item(), self._classes, owner)
