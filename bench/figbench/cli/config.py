"""A TOML file in place of `figbench nightly`'s options."""

from pathlib import Path
from typing import Any

import typer

from figbench.errors import BadInput, unknown
from figbench.install.installation import split_python
from figbench.user_files import home_expanded, read_toml


def defaults_from(path: Path, context: typer.Context) -> dict[str, object]:
    """As text, so that they meet the same checks as options. Paths are from the file's folder."""
    document = read_toml(path)
    if (version := document.pop("format", 1)) != 1:
        newer = "; a newer figbench may read it" * (isinstance(version, int) and version > 1)
        raise BadInput(f"{path}: format: expected the number 1, got {version!r}{newer}")
    options = {str(each.name): each for each in context.command.params if each.name != "config"}
    found: dict[str, object] = {}
    for key, given in document.items():
        if key not in options:
            raise BadInput(f"{path}: {unknown('key', key, options)}")
        try:
            found[key] = _as_text(key, given, options[key].multiple, path.parent)
            options[key].process_value(context, found[key])
        except (BadInput, typer.BadParameter) as error:
            raise BadInput(f"{path}: {key}: {error}") from None
    return found


def _as_text(key: str, given: Any, repeatable: bool, folder: Path) -> str | list[str]:
    values = given if isinstance(given, list) and repeatable else [given]
    if not values or "" in values or not all(isinstance(v, str | int | float) for v in values):
        several = ", or a list of them" * repeatable
        raise BadInput(f"expected a word or a number{several}, got {given!r}")
    texts = [_located(key, str(value), folder) for value in values]
    return texts if repeatable else texts[0]


def _located(key: str, text: str, folder: Path) -> str:
    if key in ("history", "data") or (key == "workload" and (Path(text).suffix or "/" in text)):
        return str(folder / home_expanded(text))
    if key == "python":
        _, python = split_python(text)
        # A bare word may be a command, such as python3.12.
        if "/" in python or (folder / python).is_dir():
            return text.removesuffix(python) + str((folder / home_expanded(python)).absolute())
    return text
