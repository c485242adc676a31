"""The float64 reference's answers, kept between runs once a backend has agreed with them."""

import functools
import hashlib
from contextlib import suppress
from pathlib import Path

import msgspec
import numpy as np

from figbench import portable
from figbench.check.expectation import Expectation
from figbench.data import cache
from figbench.storage import cache_folder

_PACKAGES = ("check", "data", "plan", "reference", "spec")


def path_for(*question: object) -> Path:
    """The name covers the code that gave the answer, so no other version reads it."""
    name = hashlib.sha256(_code() + msgspec.json.encode(question)).hexdigest()
    return cache_folder("reference") / f"{name}.npz"


def recall(path: Path) -> list[Expectation] | None:
    if not (arrays := cache.read(path, "answers")):
        return None
    return msgspec.msgpack.decode(
        arrays[0].data, type=list[Expectation], dec_hook=lambda _, raw: np.frombuffer(raw)
    )


def remember(path: Path, answers: list[Expectation]) -> None:
    content = msgspec.msgpack.encode(answers, enc_hook=np.ndarray.tobytes)
    # Without room for them, they are worked out again when next needed.
    with suppress(OSError), cache.writing(path) as file:
        np.savez(file, answers=np.frombuffer(content, np.uint8))


@functools.cache
def _code() -> bytes:
    root = Path(portable.__file__).parent
    sources = sorted(path for name in _PACKAGES for path in (root / name).glob("*.py"))
    return b"".join(map(Path.read_bytes, [*sources, Path(portable.__file__)]))
