"""A report on disk."""

import codecs
import hashlib
import secrets
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from figbench.errors import BadInput
from figbench.report.format import SCHEMA, Report
from figbench.report.outline import Outline
from figbench.storage import atomically

MAX_FILE_BYTES = 2**28


def encode(report: Report) -> bytes:
    return msgspec.json.format(msgspec.json.encode(report)) + b"\n"


def read(path: Path) -> Report:
    return _decode(path, Report)


def read_outline(path: Path) -> Outline:
    return _decode(path, Outline)


def find(paths: Iterable[Path]) -> list[Path]:
    """Each file, and each folder's JSON files at any depth, but for hidden ones and the
    histories that `train` leaves beside its report."""
    found: list[Path] = []
    for path in paths:
        if not (files := _within(path, set()) if path.is_dir() else [path]):
            raise BadInput(f"{path} has no .json file in it")
        found += files
    return list(dict.fromkeys(found))


def _within(folder: Path, visited: set[Path]) -> list[Path]:
    # Not rglob, which passes over linked and unreadable folders without a word.
    if (real := folder.resolve()) in visited:
        return []
    visited.add(real)
    found = []
    for path in sorted(folder.iterdir(), key=str):
        if path.name.startswith(".") or path.name == "history.json":
            continue
        if path.is_dir():
            found += _within(path, visited)
        elif path.suffix.lower() == ".json":
            found.append(path)
    return found


def _decode[Read: (Report, Outline)](path: Path, kind: type[Read]) -> Read:
    try:
        if path.stat().st_size > MAX_FILE_BYTES or path.is_char_device():
            raise BadInput(f"{path}: expected a file of at most {MAX_FILE_BYTES >> 20} MiB")
        content = path.read_bytes().removeprefix(codecs.BOM_UTF8)
        return msgspec.json.decode(content, type=kind)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BadInput(f"{path} {_fault(content) or f'is not a valid report: {error}'}") from None


def _fault(content: bytes) -> str | None:
    """What is wrong with the file as a whole, if it is more than one field."""
    try:
        document: Any = msgspec.json.decode(content.decode())
    except UnicodeDecodeError:
        return "is not UTF-8 text; save it as UTF-8"
    except (msgspec.DecodeError, RecursionError) as error:
        if not content.strip():
            return "is empty"
        return "is truncated" if "truncated" in str(error) else f"is not JSON: {error}"
    if not (isinstance(document, dict) and "schema" in document):
        return "is not a figbench report: it has no schema number"
    if isinstance(schema := document["schema"], int) and schema > SCHEMA:
        return (
            f"has schema {schema}, which is newer than this figbench's {SCHEMA}; upgrade figbench"
        )
    return None if "results" in document else "is not a figbench report: it has no results"


class ReportFile:
    """Where a run keeps its report as it grows. It never replaces what another program wrote
    meanwhile: it moves to a new name beside it, and `path` changes."""

    def __init__(self, path: Path, may_replace: bool) -> None:
        self.path = path
        self._ours = {_digest(path.read_bytes())} if may_replace and path.exists() else set()

    def save(self, report: Report) -> None:
        content = encode(report)
        self._ours.add(_digest(content))
        try:
            with atomically(self.path) as draft:
                draft.write_bytes(content)
                self._claim()
        except FileExistsError:
            self.path = self.path.with_stem(f"{self.path.stem}-{secrets.token_hex(3)}")
            self.save(report)

    def _claim(self) -> None:
        try:
            self.path.touch(exist_ok=False)
            self._ours.add(_digest(b""))
        except FileExistsError:
            if not self.path.is_file() or _digest(self.path.read_bytes()) not in self._ours:
                raise


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()
