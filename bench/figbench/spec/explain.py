"""Turning a validation error into the terms of the workload file."""

import re
from typing import Any

import msgspec
from msgspec import inspect

from figbench.errors import unknown
from figbench.spec.workload import Workload


def explain(error: msgspec.ValidationError, document: dict[str, Any]) -> str:
    """Say where in the file the error is, and what was expected there."""
    problem, _, location = str(error).partition(" - at `$")
    try:
        path = [int(part) if part.isdigit() else part for part in re.findall(r"\w+", location)]
        value, choices = _follow(path, document)
    except (LookupError, TypeError, ValueError):  # a key or value that reads like a location
        return str(error)
    if stray := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.DOTALL):
        problem = unknown("key", stray[1], choices)
    elif path == ["format"] and isinstance(value, int):
        problem = f"expected 1, got {value!r}; a newer figbench may read this file"
    elif path == ["name"]:
        problem = f"expected up to 64 letters, digits, spaces and '._+-', got {value!r}"
    elif problem.startswith(("Invalid value", "Invalid enum value")):
        problem = unknown("value", str(value), choices)
    else:
        problem = problem.replace("Object missing required field", "expected the key")
        problem = problem.replace("`object", "`table").replace(" | null", "")
        problem = problem[0].lower() + problem[1:]
        if ", got " not in problem and not isinstance(value, dict | list):
            problem += f", got {value!r}"
    return f"{_place_name(path, document)}: {problem}" if path else problem


def _follow(path: list[str | int], document: dict[str, Any]) -> tuple[Any, list[str]]:
    """The value at the path, and the keys or values that the format allows there."""
    value: Any = document
    expected = inspect.type_info(Workload)
    for part in path:
        tables = _tables(expected, value)
        value = value[part]
        if part == "type":
            return value, [str(table.tag) for table in tables]
        if isinstance(expected, inspect.VarTupleType):
            expected = expected.item_type
        elif tables:
            expected = next(field.type for field in tables[0].fields if field.name == part)
    if isinstance(expected, inspect.LiteralType):
        return value, [str(choice) for choice in expected.values]
    return value, [field.name for table in _tables(expected, value) for field in table.fields]


def _tables(expected: inspect.Type, value: Any) -> list[inspect.StructType]:
    """The kinds of table allowed here, or only the one that the value's `type` names."""
    members = expected.types if isinstance(expected, inspect.UnionType) else (expected,)
    tables = [member for member in members if isinstance(member, inspect.StructType)]
    tag = value.get("type") if isinstance(value, dict) else None
    return [table for table in tables if table.tag == tag] or tables


def _place_name(path: list[str | int], document: dict[str, Any]) -> str:
    keys = [part for part in path if isinstance(part, str)]
    match path:
        case ["layers", int(index), *_]:
            layer = document["layers"][index]
            named = isinstance(layer, dict) and "type" in layer and keys[-1] != "type"
            kind = f" ({layer['type']})" if named else ""
            return ", ".join([f"layer {index + 1}{kind}", *keys[1:]])
    return ".".join(keys)
