"""A workload's training set: a user's, or one that is generated once and then cached."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from figbench.data import cache, figtab, textures
from figbench.data.stored import Stored
from figbench.portable import Array, Stream, digest
from figbench.spec.layers import shape_text
from figbench.spec.workload import Workload
from figbench.storage import cache_folder

GENERATOR_REVISION = 1
"""Raise it when a generator's bytes change, so that stale cache files are not used."""


@dataclass(frozen=True)
class Dataset:
    pictures: Array
    """uint8 (count, height, width, channels)."""
    labels: Array
    """int32 (count,)."""
    offset: Array
    """float32 (height, width, channels), subtracted from each picture before dividing by 255."""

    @property
    def digest(self) -> str:
        return digest(self.pictures, self.labels)


def training_set(workload: Workload, stored: Stored | None = None) -> Dataset:
    pictures, labels = stored.read() if stored else generated(workload, "train")
    offset = np.zeros(workload.input.shape, np.float32)
    if workload.input.subtract_mean:
        # An integer sum is exact, so the mean does not depend on the order of summation.
        offset[:] = pictures.sum(axis=0, dtype=np.uint32) / len(pictures)
    return Dataset(pictures, labels, offset)


def generated(workload: Workload, split: str) -> tuple[Array, Array]:
    """The same pictures whatever the seed."""
    name = (
        f"{workload.data.generator}-r{GENERATOR_REVISION}-{split}-{_count(workload, split)}"
        f"x{shape_text(workload.input.shape)}-{workload.classes}"
    )
    path = cache_folder("data") / f"{name}.npz"
    with cache.locked(path):
        if arrays := cache.read(path, "pictures", "labels"):
            return arrays[0], arrays[1]
        pictures, labels = generate(workload, split)
        # Without room for them, the same pictures are generated again when next needed.
        with suppress(OSError), cache.writing(path) as file:
            np.savez(file, pictures=pictures, labels=labels)
    return pictures, labels


def _count(workload: Workload, split: str) -> int:
    data = workload.data
    return data.train if split == "train" else data.validation or max(1, data.train // 10)


def generate(workload: Workload, split: str = "train") -> tuple[Array, Array]:
    count, shape = _count(workload, split), workload.input.shape
    stream = Stream(f"{workload.data.generator} {split}")
    if workload.data.generator == "figtab":
        return figtab.generate(count, shape[0], stream)
    return textures.generate(count, shape, workload.classes, stream)
