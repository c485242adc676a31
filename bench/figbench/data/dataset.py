"""A workload's training set, generated once and then read from the cache."""

import zipfile
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from filelock import FileLock

from figbench.data import figtab, textures
from figbench.portable import Array, Stream, digest
from figbench.spec.layers import shape_text
from figbench.spec.workload import Workload
from figbench.storage import atomically, cache_folder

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


def training_set(workload: Workload) -> Dataset:
    """The same pictures whatever the seed. Concurrent runs wait for one of them to generate."""
    name = (
        f"{workload.data.generator}-r{GENERATOR_REVISION}-{workload.data.train}"
        f"x{shape_text(workload.input.shape)}-{workload.classes}"
    )
    path = cache_folder("data") / f"{name}.npz"
    with ExitStack() as held:
        with suppress(OSError):  # the lock only saves work
            held.enter_context(FileLock(path.with_suffix(".lock")))
        pictures, labels = _read(path) or _write(path, *generate(workload))
    offset = np.zeros(workload.input.shape, np.float32)
    if workload.input.subtract_mean:
        # An integer sum is exact, so the mean does not depend on the order of summation.
        offset[:] = pictures.sum(axis=0, dtype=np.uint32) / len(pictures)
    return Dataset(pictures, labels, offset)


def generate(workload: Workload) -> tuple[Array, Array]:
    count, shape = workload.data.train, workload.input.shape
    stream = Stream(f"{workload.data.generator} train")
    if workload.data.generator == "figtab":
        return figtab.generate(count, shape[0], stream)
    return textures.generate(count, shape, workload.classes, stream)


def _read(path: Path) -> tuple[Array, Array] | None:
    """None if the file is missing or damaged; the archive's checksums cover every byte."""
    try:
        with zipfile.ZipFile(path) as archive:
            return _member(archive, "pictures"), _member(archive, "labels")
    except Exception:  # a damaged header makes zipfile and NumPy raise a dozen kinds
        return None


def _member(archive: zipfile.ZipFile, name: str) -> Array:
    with archive.open(f"{name}.npy") as file:
        array: Array = np.lib.format.read_array(file)
        # The checksum is tested at the end, which a damaged header could keep us from reaching.
        file.read()
    return array


def _write(path: Path, pictures: Array, labels: Array) -> tuple[Array, Array]:
    """Without room for them, the same pictures are generated again when next needed."""
    with suppress(OSError), atomically(path) as draft, draft.open("wb") as file:
        np.savez(file, pictures=pictures, labels=labels)
    return pictures, labels
