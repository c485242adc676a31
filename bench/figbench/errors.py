"""Failures that a user can act on, and the exit statuses that go with them."""

from collections.abc import Iterable
from difflib import get_close_matches
from enum import IntEnum


class Exit(IntEnum):
    FINE = 0
    SLOWER = 1
    BAD_INPUT = 2
    UNAVAILABLE = 3
    WRONG_RESULT = 4
    INCONCLUSIVE = 5


def gravest(statuses: Iterable[Exit]) -> Exit:
    order = (Exit.WRONG_RESULT, Exit.BAD_INPUT, Exit.UNAVAILABLE, Exit.SLOWER, Exit.INCONCLUSIVE)
    found = set(statuses)
    return next((status for status in order if status in found), Exit.FINE)


class FigbenchError(Exception):
    """Shown as its message alone, with no traceback."""

    exit_status: Exit


class BadInput(FigbenchError):
    exit_status = Exit.BAD_INPUT


class Unavailable(FigbenchError):
    """The request makes sense, but this machine cannot meet it."""

    exit_status = Exit.UNAVAILABLE


class WrongResult(FigbenchError):
    exit_status = Exit.WRONG_RESULT


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """The message for a name that is not among the known ones, with the nearest as a hint."""
    choices = list(known)
    nearest = get_close_matches(name.lower(), choices, n=1, cutoff=0.5)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return f"unknown {kind} {name!r}.{hint} Expected one of: {', '.join(choices)}."
