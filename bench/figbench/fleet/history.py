"""A history folder: plain reports at any depth, each written once under a name of its own.

So hosts share it without locks. Each folder's hidden index only saves reading its reports again.
"""

import os
import re
import time
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from msgspec import Struct

from figbench.errors import BadInput, Unavailable
from figbench.fleet.runs import Context, Figures, Run, run_of
from figbench.report.file import read
from figbench.report.words import day
from figbench.storage import write

INDEX = ".index-1"
"""Raise the number whenever `runs.py` changes what it keeps."""
MOST_PEERS = 64
FUTURE_SECONDS = 24 * 3600
CLAIM_SECONDS = 60
"""A run takes its file's name by making it empty, a moment before it fills it."""

_CARD_FOLDER = re.compile(r"(GPU|MIG|CPU)-")


class _Entry(Struct, array_like=True, gc=False):
    size: int
    modified: int
    context: int
    figures: Figures


class _Index(Struct, array_like=True):
    contexts: list[Context] = []
    entries: dict[str, _Entry] = {}


_DECODER = msgspec.msgpack.Decoder(_Index)


@dataclass
class History:
    runs: dict[str, list[Run]] = field(default_factory=lambda: defaultdict(list))
    """Each card's, oldest first."""
    unreadable: list[str] = field(default_factory=list)


def folder_of(history: Path, model: str, card: str) -> Path:
    return history / _safe(model).lower() / _safe(card)


def load(folder: Path, near: list[Path] | None = None) -> History:
    """With `near`, read only these cards' folders and the first few of each model.

    A thousand nodes that all read everything each night would swamp a shared file system.
    """
    if not folder.is_dir():
        raise Unavailable(f"there is no history in {folder}: it is not a folder")
    history, latest = History(), time.time() + FUTURE_SECONDS
    for path, files in _walk(folder, near, set(), history.unreadable):
        for run in _runs_in(path, files, history.unreadable):
            if run.figures.started < latest:
                history.runs[run.context.card].append(run)
            else:  # or it would stand in for every real night until then
                history.unreadable.append(
                    f"{run.file} is dated {day(run.figures.started)}; delete it"
                )
    for card, runs in history.runs.items():
        runs.sort(key=lambda run: (run.figures.started, run.figures.rerun, run.file))
        history.runs[card] = _without_copies(runs)
    return history


def _safe(name: str) -> str:
    return re.sub(r"[^\w-]+", "-", name).strip("-")[:100] or "unnamed"


def _walk(
    folder: Path, near: list[Path] | None, visited: set[Path], unreadable: list[str]
) -> Iterator[tuple[Path, list[os.DirEntry[str]]]]:
    if (real := folder.resolve()) in visited:
        return
    visited.add(real)
    try:
        entries = [entry for entry in os.scandir(folder) if not entry.name.startswith(".")]
    except OSError as error:
        unreadable.append(f"{folder}: {error.strerror}")
        return
    folders = sorted(Path(entry.path) for entry in entries if entry.is_dir())
    of_cards = [path for path in folders if _CARD_FOLDER.match(path.name)]
    far = set() if near is None else {*of_cards[MOST_PEERS:]} - {*near}
    for path in folders:
        if path not in far:
            yield from _walk(path, near, visited, unreadable)
    yield folder, [e for e in entries if e.name[-5:].lower() == ".json" and not e.is_dir()]


def _runs_in(folder: Path, files: list[os.DirEntry[str]], unreadable: list[str]) -> list[Run]:
    if not files:
        return []
    index = _stored_index(folder)
    numbers = {context: number for number, context in enumerate(index.contexts)}
    kept, changed = {}, False
    for file in files:
        try:
            stat = file.stat()
            entry = index.entries.get(file.name)
            if not (entry and entry.size == stat.st_size and entry.modified == stat.st_mtime_ns):
                if not stat.st_size and time.time() - stat.st_mtime < CLAIM_SECONDS:
                    continue
                entry, changed = _entry(Path(file.path), stat, numbers), True
            kept[file.name] = entry
        except OSError as error:
            unreadable.append(f"{file.path}: {error.strerror}")
        except BadInput as error:
            unreadable.append(str(error) if file.name in str(error) else f"{file.path}: {error}")
    contexts = [*numbers]
    if changed:
        # A reader may have no right to write. The last of several writers wins, and does no harm.
        with suppress(OSError):
            write(folder / INDEX, _sealed(msgspec.msgpack.encode(_Index(contexts, kept))))
    prefix = f"{folder}{os.sep}"
    return [Run(contexts[each.context], each.figures, prefix + name) for name, each in kept.items()]


def _stored_index(folder: Path) -> _Index:
    try:
        content = (folder / INDEX).read_bytes()
        return _DECODER.decode(content[4:]) if content == _sealed(content[4:]) else _Index()
    except (OSError, msgspec.DecodeError):
        return _Index()


def _sealed(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4) + content


def _entry(path: Path, stat: os.stat_result, contexts: dict[Context, int]) -> _Entry:
    context, figures, _ = run_of(read(path))
    return _Entry(
        stat.st_size, stat.st_mtime_ns, contexts.setdefault(context, len(contexts)), figures
    )


def _without_copies(runs: list[Run]) -> list[Run]:
    """Or a copied night would pass for its own confirmation."""
    return [*{run.figures: run for run in runs}.values()]
