"""A report on disk."""

import hashlib
import secrets
from pathlib import Path

import msgspec

from figbench.errors import BadInput
from figbench.report.format import Report
from figbench.storage import atomically


def encode(report: Report) -> bytes:
    return msgspec.json.format(msgspec.json.encode(report)) + b"\n"


def read(path: Path) -> Report:
    try:
        return msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=Report)
    except UnicodeDecodeError:
        raise BadInput(f"{path}: expected UTF-8 text; save the file as UTF-8") from None
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadInput(f"{path} is not a whole figbench report: {error}") from None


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
