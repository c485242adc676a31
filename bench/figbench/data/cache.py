"""Arrays in the cache. They are zip files, whose checksums cover every byte."""

import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

import numpy as np
from filelock import FileLock

from figbench.portable import Array
from figbench.storage import atomically


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """So that concurrent commands wait for one of them to fill it."""
    with ExitStack() as held:
        with suppress(OSError):  # the lock only saves work
            held.enter_context(FileLock(path.with_suffix(".lock")))
        yield


def read(path: Path, *names: str) -> list[Array] | None:
    """None if the file is missing or damaged."""
    try:
        with zipfile.ZipFile(path) as archive:
            return [_member(archive, name) for name in names]
    except Exception:  # a damaged header makes zipfile and NumPy raise a dozen kinds
        return None


def _member(archive: zipfile.ZipFile, name: str) -> Array:
    with archive.open(f"{name}.npy") as file:
        array: Array = np.lib.format.read_array(file)
        # The checksum is tested at the end, which a damaged header could keep us from reaching.
        file.read()
    return array


@contextmanager
def writing(path: Path) -> Iterator[IO[bytes]]:
    with atomically(path, durable=False) as draft, draft.open("wb") as file:
        yield file
