"""A user's decoded pictures in the cache: pieces of raw pixels, then an archive of small arrays.

Several processes write the pieces at once, so a skipped picture leaves a gap after its piece.
"""

import math
import os
import tempfile
import zlib
from pathlib import Path
from typing import IO, Any, NamedTuple, Self
from weakref import finalize

import numpy as np

from figbench.data import cache
from figbench.errors import Unavailable
from figbench.portable import Array
from figbench.storage import cache_folder

PIECE_BYTES = 2**21


class Piece(NamedTuple):
    offset: int
    size: int
    checksum: int


def write_piece(descriptor: int, offset: int, pictures: Array) -> Piece:
    content, written = pictures.data.cast("B"), 0
    while written < len(content):
        written += os.pwrite(descriptor, content[written:], offset + written)
    return Piece(offset, len(content), zlib.crc32(content))


def finish(file: IO[bytes], pieces: list[Piece], shape: tuple[int, ...], **arrays: Any) -> None:
    """`shape` is one picture's, and the arrays include the `labels`."""
    file.seek(0, os.SEEK_END)
    np.savez(file, pieces=np.array(pieces, np.int64), shape=shape, **arrays)


class Stored:
    """An open file. It stays as it is if another command replaces or deletes it, and workers
    inherit its descriptor."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor

    @classmethod
    def of(cls, path: Path) -> Self:
        stored = cls(os.open(path, os.O_RDONLY))
        finalize(stored, os.close, stored.descriptor)
        return stored

    @classmethod
    def holding(cls, pictures: Array, labels: Array) -> Self:
        """In a file that goes when this does."""
        step = math.ceil(PIECE_BYTES / pictures[0].size)
        with tempfile.NamedTemporaryFile(dir=cache_folder("data")) as file:
            pieces = [
                write_piece(file.fileno(), n * pictures[0].size, pictures[n : n + step])
                for n in range(0, len(pictures), step)
            ]
            finish(file, pieces, pictures.shape[1:], labels=labels)
            file.flush()
            return cls.of(Path(file.name))

    def arrays(self, *names: str) -> list[Array] | None:
        # Opened anew, since those who share a descriptor share its position too.
        return cache.read(Path(f"/dev/fd/{self.descriptor}"), *names)

    @property
    def is_whole(self) -> bool:
        found = self.arrays("pieces", "shape")
        return found is not None and all(
            zlib.crc32(os.pread(self.descriptor, size, offset)) == checksum
            for offset, size, checksum in found[0].tolist()
        )

    def read(self) -> tuple[Array, Array]:
        """The pictures and their labels."""
        damaged = Unavailable("the decoded pictures in the cache have been damaged; run again")
        if not (found := self.arrays("pieces", "shape", "labels")):
            raise damaged
        pieces, shape, labels = found
        pictures, filled = np.empty((len(labels), *shape), np.uint8), 0
        for offset, size, checksum in pieces.tolist():
            content = pictures.data.cast("B")[filled : filled + size]
            filled += size
            if (
                os.preadv(self.descriptor, [content], offset) != size
                or zlib.crc32(content) != checksum
            ):
                raise damaged
        return pictures, labels
