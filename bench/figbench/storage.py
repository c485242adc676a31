"""Where cached files live, and how any file is read or written."""

import fcntl
import os
import secrets
import tempfile
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from figbench.errors import BadInput

TRIAL_BYTES = 2**20
MOST_TOML_BYTES = 100_000
MOST_TOML_DOTS = 500
MOST_TOML_DEPTH = 16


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


def read_text(path: Path, most_bytes: int) -> str:
    """Of a file that a user wrote."""
    try:
        with path.open("rb") as file:
            if len(content := file.read(most_bytes + 1)) > most_bytes:
                raise BadInput(f"{path}: expected a file of at most {most_bytes:,} bytes")
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise BadInput(f"{path}: expected UTF-8 text; save the file as UTF-8") from None
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None


def read_toml(path: Path) -> dict[str, Any]:
    lines = read_text(path, MOST_TOML_BYTES).splitlines()
    # tomllib's memory grows with the square of a dotted key's length.
    if any(line.count(".") > MOST_TOML_DOTS for line in lines):
        raise BadInput(f"{path}: expected at most {MOST_TOML_DOTS} dots in a line")
    try:
        document = tomllib.loads("\n".join(lines))
        _require_plain(document)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path}: not valid TOML: {error}") from None
    return document


def _require_plain(value: object, depth: int = 0) -> None:
    """tomllib lets through values that no message could quote, and no path could hold."""
    if depth > MOST_TOML_DEPTH:
        raise ValueError(f"expected tables and lists at most {MOST_TOML_DEPTH} deep")
    if isinstance(value, int) and value.bit_length() > 64:
        raise ValueError("expected integers of at most 64 bits")
    if isinstance(value, str) and "\0" in value:
        raise ValueError("expected text without a null character")
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            _require_plain(each, depth + 1)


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
