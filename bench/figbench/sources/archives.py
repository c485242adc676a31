"""Unpacking into numbered files, so that no name in an archive ever becomes a path."""

import bz2
import errno
import gzip
import itertools
import lzma
import re
import stat
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

from figbench.errors import BadInput, Unavailable
from figbench.sources.contents import most_unpacked, reading
from figbench.sources.listing import MOST_DEPTH, MOST_FILES, File, is_litter

ZIP = b"PK\x03\x04"
_COMPRESSED: dict[bytes, Callable[[str, str], Any]] = {
    b"\x1f\x8b\x08": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7z": lzma.open,
}
_SUFFIX = re.compile(r"(?<=.)(\.tar)?\.(zip|tar|t?gz|t?bz2|t?xz)$", re.IGNORECASE)
_PIECE_BYTES = 2**20


def is_archive(start: bytes) -> bool:
    return start.startswith((ZIP, *_COMPRESSED)) or _is_tar(start)


def _is_tar(start: bytes) -> bool:
    return start[257:262] == b"ustar"


class Unpacker:
    """With one allowance of files and bytes for an archive and all those inside it."""

    def __init__(self, folder: Path, packed_bytes: int) -> None:
        self._folder, self._numbers = folder, itertools.count(1)
        self._most, self._claimed = most_unpacked(packed_bytes), 0

    def unpack(self, archive: File) -> list[File]:
        with reading(archive, "archive"):
            start = archive.start(tarfile.BLOCKSIZE)
            if start.startswith(ZIP):
                return [*self._zip(archive)]
            opener = open if _is_tar(start) else _COMPRESSED[start[:3]]
            with opener(archive.location, "rb") as stream:
                is_tar = _is_tar(stream.read(tarfile.BLOCKSIZE))
                stream.seek(0)
                if is_tar:
                    return [*self._tar(archive, stream)]
                name = archive.name.rpartition(".")[0] or archive.name
                return [File(archive.folders, name, *self._copy(stream, claimed=False))]

    def _zip(self, archive: File) -> Iterator[File]:
        with zipfile.ZipFile(archive.location) as opened:
            self._claim(sum(member.file_size for member in opened.infolist()))
            for member in opened.infolist():
                if member.flag_bits & 1:
                    raise BadInput("it is encrypted; unpack it yourself")
                if not (place := _place(archive, member.filename)):
                    continue
                if stat.S_ISLNK(member.external_attr >> 16):
                    yield File(*place, "", 0)
                    continue
                with opened.open(member) as stream:
                    yield File(*place, *self._copy(stream))

    def _tar(self, archive: File, stream: IO[bytes]) -> Iterator[File]:
        # By name, since a later member replaces an earlier one, and a hard link names another.
        files: dict[str, File] = {}
        with tarfile.open(fileobj=stream, mode="r:") as opened:
            for member in opened:
                self._claim(member.size + tarfile.BLOCKSIZE)
                if member.isdir() or not (place := _place(archive, member.name)):
                    continue
                if member.isreg() and (content := opened.extractfile(member)):
                    files[member.name] = File(*place, *self._copy(content))
                elif member.islnk() and (same := files.get(member.linkname)):
                    files[member.name] = File(*place, same.location, same.size)
                else:
                    files[member.name] = File(*place, "", 0)
        # tarfile takes a missing or damaged header for the end, which is two blocks of zeros.
        if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise EOFError("it stops before its end")
        while piece := stream.read(_PIECE_BYTES):  # to the checksum
            self._claim(len(piece))
        yield from files.values()

    def _claim(self, size: int) -> None:
        self._claimed += size
        if self._claimed > self._most:
            raise BadInput(
                f"it unpacks to {self._claimed:,} bytes or more; expected at most {self._most:,} "
                "from an archive of its size. If that is right, unpack it yourself."
            )

    def _copy(self, stream: IO[bytes], claimed: bool = True) -> tuple[str, int]:
        if (number := next(self._numbers)) > MOST_FILES:
            raise BadInput(f"expected at most {MOST_FILES:,} files")
        try:
            with (path := self._folder / str(number)).open("wb") as copy:
                while piece := stream.read(_PIECE_BYTES):
                    self._claim(0 if claimed else len(piece))
                    copy.write(piece)
                return str(path), copy.tell()
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise Unavailable(
                    f"no room to unpack in {self._folder.parent}; set FIGBENCH_CACHE to a folder "
                    "on another disk"
                ) from None
            raise


def _place(archive: File, name: str) -> tuple[tuple[str, ...], str] | None:
    """The folders and name of a member that is neither litter nor a folder."""
    parts = [part for part in re.split(r"[/\\]", name) if part not in ("", ".")]
    if ".." in parts or len(parts) > MOST_DEPTH:
        raise BadInput(f"refused: it has a member outside its folder, or far too deep: {name}")
    if not parts or name.endswith(("/", "\\")) or any(map(is_litter, parts)):
        return None
    return (*archive.folders, _SUFFIX.sub("", archive.name), *parts[:-1]), parts[-1]
