"""The interpreter that `figbench setup` chose for each backend."""

import os
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from platformdirs import user_data_path

from figbench.errors import BadInput
from figbench.storage import write


class Choice(Struct, frozen=True):
    format: Literal[1]
    python: str


def folder() -> Path:
    """Not the cache, which users are told that they may delete."""
    named = os.environ.get("FIGBENCH_ENVIRONMENTS")
    return Path(named or user_data_path("figbench") / "environments").absolute()


def chosen_python(backend: str) -> str | None:
    path = _path(backend)
    if not os.path.isfile(path):  # noqa: PTH113 (Path's raises in a home that we may not enter)
        return None
    try:
        return msgspec.json.decode(path.read_bytes(), type=Choice).python
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise BadInput(f"{path} is damaged. Mend it with: figbench setup {backend}") from None


def choose(backend: str, python: str | None) -> None:
    """None goes back to figbench's own interpreter."""
    if python is None:
        _path(backend).unlink(missing_ok=True)
        return
    folder().mkdir(parents=True, exist_ok=True)
    write(_path(backend), msgspec.json.encode(Choice(1, python)))


def _path(backend: str) -> Path:
    return folder() / f"{backend}.json"
