"""Where cached files live, and how any file is written."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from figbench.errors import Unavailable


def cache_folder(name: str) -> Path:
    folder = Path(os.environ.get("FIGBENCH_CACHE") or user_cache_path("figbench")) / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Unavailable(
            f"cannot make the cache {folder}: {error.strerror}. Set FIGBENCH_CACHE to a folder "
            "that you can write to."
        ) from None
    return folder.resolve()


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yield a path to write to; it takes the place of `path` only if the block succeeds."""
    draft = path.with_name(f".{secrets.token_hex(6)}.part")
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
