"""Files in the FigTab tutorial's HDF5 layout: opening any, and writing new ones."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from h5py import h5d, h5o, h5p, h5s, h5t

from figbench.data import figtab
from figbench.portable import Array, Stream

FORMAT = 1
LARGEST_CACHE_BYTES = 2**27
SPARE_CACHE_BYTES = 2**22


def opened(path: Path | str, mode: str) -> Any:
    """Without a lock, which some shared file systems refuse."""
    root = h5py.File(path, mode, locking=False)
    # A group keeps all its names in one block. Once that outgrows this cache, as it does at 460,000
    # pictures by default, it is read or written whole for each of them.
    cache = root.id.get_mdc_config()
    cache.max_size = LARGEST_CACHE_BYTES
    if mode == "r":  # each picture is read once, so more room would only fill up
        names = h5o.get_info(root.id).meta_size.obj.heap_size
        size = min(LARGEST_CACHE_BYTES, names + SPARE_CACHE_BYTES)
        cache.set_initial_size = True
        cache.initial_size = cache.min_size = cache.max_size = size
    root.id.set_mdc_config(cache)
    return root


def write(
    path: Path, task: str, count: int, side: int, seed: int, advance: Callable[[int], None]
) -> None:
    # Files that differ in any option share no picture, so a forgotten --seed leaks none.
    stream = Stream(f"figtab file {task}", seed, count, side)
    with opened(path, "w") as root:
        root.attrs.update(format=FORMAT, generator="figbench", task=task, seed=seed)
        picture = _Writer(root, "img", (side, side, 3), h5t.STD_U8LE, compressed=True)
        label = _Writer(root, "cls", (), h5t.STD_I64LE)
        table = _Writer(root, "tab", (3, 3), h5t.STD_I64LE)
        for part, *arrays in figtab.in_parts(task, count, side, stream):
            for writer, values in zip((picture, label, table), arrays, strict=True):
                writer.write(part.start, values)
            advance(len(arrays[0]))
        classes = figtab.CLASSES[task]
        root["num_images"], root["num_classes"], root["features"] = count, classes, range(classes)


class _Writer:
    """Through h5py's low-level interface, which is faster for small data sets."""

    def __init__(
        self, root: Any, prefix: str, shape: tuple[int, ...], kind: Any, compressed: bool = False
    ) -> None:
        self._root, self._prefix, self._kind = root.id, prefix, kind
        self._space, self._options = h5s.create_simple(shape), h5p.create(h5p.DATASET_CREATE)
        self._options.set_obj_track_times(False)
        if compressed:
            self._options.set_chunk(shape)
            self._options.set_deflate(4)

    def write(self, first: int, values: Array) -> None:
        values = np.ascontiguousarray(values, self._kind.dtype)
        for n in range(len(values)):
            name = f"{self._prefix}_{first + n}".encode()
            stored = h5d.create(self._root, name, self._kind, self._space, dcpl=self._options)
            stored.write(h5s.ALL, h5s.ALL, values[n : n + 1], self._kind)
