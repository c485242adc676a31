"""Reading the files and paths that users write."""

import tomllib
from pathlib import Path
from typing import Any

from figbench.errors import BadInput

MOST_TOML_BYTES = 100_000
MOST_TOML_DOTS = 500
MOST_TOML_DEPTH = 16


def home_expanded(text: str) -> Path:
    try:
        return Path(text).expanduser()
    except RuntimeError:
        raise BadInput(f"{text}: there is no such user or home") from None


def read_text(path: Path, most_bytes: int) -> str:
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
