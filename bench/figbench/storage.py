"""Where cached files live, and how any file is written."""

import fcntl
import os
import secrets
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from platformdirs import user_cache_path

from figbench.errors import BadInput

TRIAL_BYTES = 2**20


def cache_folder(name: str) -> Path:
    """It may not exist or have room, so callers must be able to do without it."""
    folder = Path(os.environ.get("FIGBENCH_CACHE") or user_cache_path("figbench")) / name
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder.absolute()


def why_unwritable(folder: Path) -> str | None:
    """Makes the folder, and finds a full disk as well as a missing permission."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder) as trial:
            trial.write(bytes(TRIAL_BYTES))
    except OSError as error:
        return error.strerror
    return None


def require_writable(folder: Path) -> None:
    if reason := why_unwritable(folder):
        raise BadInput(f"cannot write to {folder}: {reason}")


@contextmanager
def writable_cache(say: Callable[[str], None]) -> Iterator[None]:
    """Give this process and its workers a temporary cache, if the usual one is of no use."""
    usual = cache_folder("")
    if not (reason := why_unwritable(usual)) or why_unwritable(Path(tempfile.gettempdir())):
        yield
        return
    say(
        f"Cannot write to the cache {usual}: {reason}. Using a temporary one; to keep pictures "
        "and compiled code between runs, set FIGBENCH_CACHE to another folder."
    )
    with tempfile.TemporaryDirectory(prefix="figbench-", ignore_cleanup_errors=True) as folder:
        os.environ["FIGBENCH_CACHE"] = folder
        try:
            yield
        finally:
            os.environ["FIGBENCH_CACHE"] = str(usual)


@contextmanager
def exclusively(folder: Path, rival: str) -> Iterator[None]:
    """The lock goes with its process, however that ends."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BadInput(f"{folder} is in use by {rival}") from None
        except OSError:
            pass  # some shared file systems have no locks
        yield
    finally:
        os.close(descriptor)


@contextmanager
def atomically(path: Path, durable: bool = True) -> Iterator[Path]:
    """Yield a path to write to; it takes the place of `path` only if the block succeeds."""
    draft = path.with_name(f".{secrets.token_hex(6)}.part")
    try:
        yield draft
        if durable:
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write(path: Path, content: bytes) -> None:
    with atomically(path) as draft:
        draft.write_bytes(content)


def new_stem() -> str:
    """It sorts by time, and no other process or host will choose it."""
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"
