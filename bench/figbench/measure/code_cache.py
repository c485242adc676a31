"""A backend's compiled code, kept only as a worker that finished left it.

Frameworks trust their caches. Given a cut file, PyTorch can load a kernel that computes nonsense.
"""

import itertools
import shutil
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from figbench.storage import cache_folder, write


class CodeCache:
    def __init__(self, folder: Path) -> None:
        self.folder, self._seal = folder, folder.with_suffix(".json")

    def seal(self) -> None:
        with suppress(OSError):
            write(self._seal, msgspec.json.encode(self._checksums()))

    def mend(self, say: Callable[[str], None]) -> None:
        try:
            sealed = msgspec.json.decode(self._seal.read_bytes(), type=dict[str, int])
        except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
            sealed = {}
        found = self._checksums()
        if not sealed.items() <= found.items():
            say(f"The compiled code in {self.folder} was damaged, and will be made again.")
            self._seal.unlink()
            sealed = {}
        if not sealed:
            with suppress(FileNotFoundError):
                shutil.rmtree(self.folder)
        for unfinished in found.keys() - sealed.keys():
            (self.folder / unfinished).unlink(missing_ok=True)
        self.folder.mkdir(exist_ok=True)

    def _checksums(self) -> dict[str, int]:
        return {
            str(path.relative_to(self.folder)): _checksum(path, path.stat().st_ctime_ns)
            for path in self.folder.rglob("*")
            if path.is_file()
        }


def usual_folder(backend: str) -> Path:
    return cache_folder(f"compiled-{backend}") / "0"


@contextmanager
def code_cache(backend: str, say: Callable[[str], None]) -> Iterator[CodeCache]:
    """For one worker alone, so that nothing else is half written. Runs at one time get one each."""
    with ExitStack() as held:
        try:
            mine = CodeCache(_first_free(usual_folder(backend).parent, held))
            mine.mend(say)
        except (OSError, NotImplementedError) as error:  # the latter without file locks
            say(f"Cannot use the cache of compiled code, so this worker starts without: {error}")
            spare = held.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
            mine = CodeCache(Path(spare, "code"))
            mine.folder.mkdir()
        yield mine


def _first_free(parent: Path, held: ExitStack) -> Path:
    numbers = itertools.count()
    while True:
        folder = parent / str(next(numbers))
        with suppress(Timeout):
            held.enter_context(FileLock(folder.with_suffix(".lock"), timeout=0))
            return folder


@cache
def _checksum(path: Path, changed: int) -> int:
    """Each version of a file is read once in a run."""
    return zlib.crc32(path.read_bytes())
