"""Naming cells by their fields, as `--only`, `--baseline` and `--across` do."""

import re
from collections.abc import Callable, Iterable, Sequence

from figbench.compare.cells import Cell
from figbench.errors import BadInput, unknown

FIELDS: dict[str, Callable[[Cell], str]] = {
    "device": lambda cell: cell.device,
    "workload": lambda cell: cell.work.workload,
    "backend": lambda cell: cell.work.backend,
    "mode": lambda cell: cell.work.mode,
    "precision": lambda cell: cell.work.precision,
    "size": lambda cell: cell.size,
    "batch": lambda cell: str(cell.work.batch),
}

Selection = dict[str, set[str]]
"""The values wanted of each field that is named."""


def resolve(option: str, terms: Iterable[str], cells: Sequence[Cell]) -> Selection:
    """Each term is FIELD=VALUE, or a value that only one field has."""
    selection: Selection = {}
    for term in terms:
        field, _, value = term.partition("=")
        fields, value = (
            ([field.lower()], value) if field.lower() in FIELDS and value else (FIELDS, term)
        )
        known = {name: {FIELDS[name](cell): cell for cell in cells} for name in fields}
        found = {name: hits for name, each in known.items() if (hits := _equal(value, each))}
        if not found and (devices := _devices(value, known.get("device", {}))):
            found = {"device": devices}
        if not found:
            choices = [value for values in known.values() for value in [*values][:20]]
            raise BadInput(f"{option} {term}: {unknown('value', value, choices)}")
        if len(found) > 1:
            spellings = " or ".join(f"{name}={value}" for name in found)
            raise BadInput(f"{option} {term} is ambiguous; write {spellings}")
        for name, values in found.items():
            selection.setdefault(name, set()).update(values)
    return selection


def selected(selection: Selection, cells: Iterable[Cell]) -> list[Cell]:
    wanted = [(FIELDS[name], values) for name, values in selection.items()]
    return [cell for cell in cells if all(field(cell) in values for field, values in wanted)]


def _equal(value: str, known: Iterable[str]) -> set[str]:
    alike = {each for each in known if each.casefold() == value.casefold()}
    return {value} if value in alike else alike


def _devices(value: str, known: dict[str, Cell]) -> set[str]:
    """By whole words, so that A10 is not an A100; by the start of a UUID; or as "cpu"."""
    words = re.compile(rf"(?<!\w){re.escape(value)}(?!\w)", re.IGNORECASE)
    return {
        name
        for name, cell in known.items()
        if value
        and (
            words.search(name)
            or (cell.report.device.uuid or "").lower().startswith(value.lower())
            or (value.lower() == "cpu" and not cell.on_card)
        )
    }
