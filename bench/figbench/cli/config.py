"""A TOML file in place of `figbench nightly`'s options."""

from collections.abc import Mapping
from pathlib import Path

from figbench.errors import BadInput, unknown
from figbench.storage import read_toml


def defaults_from(path: Path, repeatable: Mapping[str, bool]) -> dict[str, object]:
    """As text, so that they meet the same checks as options. Paths are from the file's folder."""
    document = read_toml(path)
    if (version := document.pop("format", 1)) != 1:
        newer = "; a newer figbench may read it" * (isinstance(version, int) and version > 1)
        raise BadInput(f"{path}: format: expected the number 1, got {version!r}{newer}")
    found: dict[str, object] = {}
    for key, given in document.items():
        if key not in repeatable:
            raise BadInput(f"{path}: {unknown('key', key, repeatable)}")
        values = given if isinstance(given, list) and repeatable[key] else [given]
        if not values or "" in values or not all(isinstance(v, str | int | float) for v in values):
            several = ", or a list of them" * repeatable[key]
            raise BadInput(f"{path}: {key}: expected a word or a number{several}, got {given!r}")
        texts = [_located(key, str(value), path.parent) for value in values]
        found[key] = texts if repeatable[key] else texts[0]
    return found


def _located(key: str, text: str, folder: Path) -> str:
    if key in ("history", "data") or (key == "workload" and (Path(text).suffix or "/" in text)):
        return str(folder / Path(text).expanduser())
    if key == "python":
        backend, equals, python = text.partition("=")
        if not equals or "/" in backend:
            backend, equals, python = "", "", text
        # A bare word may be a command, such as python3.12.
        if "/" in python or (folder / python).is_dir():
            return f"{backend}{equals}{(folder / Path(python).expanduser()).absolute()}"
    return text
