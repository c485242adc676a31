"""What every form of data comes to: splits that have been counted, but not yet decoded."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from figbench.errors import BadInput, FigbenchError
from figbench.portable import Array
from figbench.sources.frame import Frame
from figbench.sources.listing import File

MOST_PICTURES = 1_000_000
MOST_CLASSES = 100_000
MOST_UNPACKED_BYTES = 32 * 2**30
ALWAYS_UNPACKED_BYTES = 256 * 2**20
MOST_EXPANSION = 200


class Skipped(Exception):
    """A picture that is left out, with its file and the reason."""


class Part(NamedTuple):
    length: int
    read: Callable[[int, Frame | None], tuple[Array, int]]
    """One RGB picture and its label. A frame tells how small the picture may be decoded."""


@dataclass
class Contents:
    form: str
    splits: dict[str, Part]
    classes: list[str] | None = None
    """None if the labels are bare numbers."""
    notes: list[str] = field(default_factory=list)


def most_unpacked(packed_bytes: int) -> int:
    """No set of pictures packs tighter than this, so anything more is refused unread."""
    return min(MOST_UNPACKED_BYTES, max(ALWAYS_UNPACKED_BYTES, MOST_EXPANSION * packed_bytes))


@contextmanager
def reading(file: File, kind: str) -> Iterator[None]:
    """Names the file in any failure. Damage makes the libraries raise a dozen kinds."""
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{file}: {error}") from None
    except FigbenchError:
        raise
    except Exception as error:
        cause = str(error) or type(error).__name__
        raise BadInput(f"{file}: this {kind} is truncated or damaged: {cause}") from None
