"""Where a command's file goes. Trouble is found before the work starts."""

import secrets
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from figbench.errors import BadInput


def report_path(out: Path, force: bool) -> Path:
    if out.is_dir() or out.suffix.lower() != ".json":
        # A suffix of digits is more likely a version, as in `driver-580.1`, than a file type.
        if not out.is_dir() and (out.suffix[1:2].isalpha() or out.exists() or out.name == "-"):
            raise BadInput(f"--out {out}: expected a .json file or a folder")
        out /= f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(3)}.json"
    return writable(out, force)


def writable(path: Path, force: bool) -> Path:
    if path.exists() and not path.is_file():
        raise BadInput(f"--out {path} is not a regular file")
    if path.exists() and not force:
        raise BadInput(f"{path} exists. Pass --force to replace it.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise BadInput(f"cannot write to {path.parent}: {error.strerror}") from None
    return path
