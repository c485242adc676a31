"""The files under a path, and what their names say."""

import hashlib
import os
import re
import stat
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from figbench.errors import BadInput

MOST_FILES = 2_500_000
MOST_DEPTH = 32
SPLITS = ("train", "validation", "test")

_LITTER = {
    "$recycle.bin",
    "@eadir",
    "__macosx",
    "desktop.ini",
    "lost+found",
    "system volume information",
    "thumbs.db",
}
_SPLIT_WORDS = {
    word + ending: split
    for split, words in {
        "train": ("train", "training"),
        "validation": ("val", "valid", "validate", "validation", "eval"),
        "test": ("test", "testing"),
    }.items()
    for word in words
    for ending in ("", "set", "data", "images")
}
_NUMBER = re.compile(r"[0-9]+")


class File(NamedTuple):
    folders: tuple[str, ...]
    """As the user knows them, from the path that was given. An archive counts as a folder."""
    name: str
    location: str
    """Where its bytes are. Empty for a link in an archive."""
    size: int

    def __str__(self) -> str:
        return "/".join((*self.folders, self.name))

    def start(self, count: int) -> bytes:
        """Empty if it cannot be read."""
        try:
            with Path(self.location).open("rb") as file:
                return file.read(count)
        except OSError:
            return b""


class Listing(NamedTuple):
    files: list[File]
    signature: str
    """Changes with any file's name or content."""


def list_files(path: Path) -> Listing:
    files, hasher = [], hashlib.sha256()
    try:
        top = path.stat()
        if stat.S_ISREG(top.st_mode):
            found = iter([(File((), path.name, str(path), top.st_size), _stamp(top))])
        else:
            found = _walk(str(path), (), {(top.st_dev, top.st_ino)})
        for file, stamp in found:
            files.append(file)
            hasher.update(os.fsencode(f"{file.location}\0{stamp}\0"))
            if len(files) > MOST_FILES:
                raise BadInput(f"{path}: expected at most {MOST_FILES:,} files")
    except OSError as error:
        raise BadInput(f"{error.filename}: {error.strerror}") from None
    return Listing(files, hasher.hexdigest())


def _walk(
    location: str, folders: tuple[str, ...], above: set[tuple[int, int]]
) -> Iterator[tuple[File, str]]:
    if len(folders) > MOST_DEPTH:
        raise BadInput(f"{location}: expected folders at most {MOST_DEPTH} deep")
    with os.scandir(location) as entries:
        wanted = [entry for entry in entries if not is_litter(entry.name)]
    for entry in wanted:
        try:
            status = entry.stat()
        except OSError:  # a broken link, which is named if it should have been a picture
            yield File(folders, entry.name, entry.path, 0), ""
            continue
        if stat.S_ISREG(status.st_mode):
            yield File(folders, entry.name, entry.path, status.st_size), _stamp(status)
        elif stat.S_ISDIR(status.st_mode) and (here := (status.st_dev, status.st_ino)) not in above:
            yield from _walk(entry.path, (*folders, entry.name), above | {here})


def _stamp(status: os.stat_result) -> str:
    # `cp -p` and `touch` can put the time of modification back, but not the time of change.
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def is_litter(name: str) -> bool:
    return name.startswith(".") or name.lower() in _LITTER


def folded(name: str) -> str:
    """The same whatever the letter case, and however the system stores accents."""
    return unicodedata.normalize("NFC", name).casefold()


def natural(name: str) -> str:
    """A key that puts 2 before 10."""
    return _NUMBER.sub(lambda number: number[0].zfill(20), folded(name))


def split_named(name: str) -> str | None:
    """The split that a name such as `small_train` or `test.h5` stands for."""
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
    if words[:2] == ["data", "batch"]:
        return "train"
    splits = {_SPLIT_WORDS[word] for word in words if word in _SPLIT_WORDS}
    return splits.pop() if len(splits) == 1 else None


def some(things: list[File] | list[str], most: int = 4) -> str:
    more = f" and {len(things) - most:,} more" if len(things) > most else ""
    return ", ".join(map(str, things[:most])) + more
