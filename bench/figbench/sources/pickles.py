"""Reading a pickle of arrays without running anything that it names."""

import io
import pickle
import pickletools
import re
from typing import Any

import numpy as np

from figbench.errors import BadInput
from figbench.portable import Array
from figbench.sources.contents import most_unpacked


class _Type:
    """Stands in for `numpy.dtype`, whose own unpickling trusts what it is given."""

    def __init__(self, code: str, *_: object) -> None:
        self.code, self.order = code, "="

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.order = state[1]

    def real(self) -> np.dtype[Any]:
        if not re.fullmatch(r"[<>=|][biuf][1248]", name := self.order + self.code):
            raise BadInput(f"expected an array of numbers, got one of type {name}")
        return np.dtype(name)


class _Array:
    """Stands in for an array until it is asked for, as one of file names never is."""

    def __init__(self, *_: object) -> None:
        self.state: tuple[Any, ...] = ()
        self.axes: tuple[int, ...] | None = None

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.state = state[-4:]

    def real(self) -> Array:
        shape, kind, by_columns, content = self.state
        flat = np.frombuffer(_bytes(content), kind.real())
        array = flat.reshape(shape, order="F" if by_columns else "C")
        return array.transpose(self.axes) if self.axes else array


def _from_buffer(
    content: bytes, kind: _Type, shape: tuple[int, ...], order: str, axes: Any = None
) -> _Array:
    array = _Array()
    array.state, array.axes = (shape, kind, order == "F", content), axes
    return array


def _scalar(kind: _Type, content: bytes | str) -> object:
    return content if kind.code[0] in "SU" else np.frombuffer(_bytes(content), kind.real()).item()


def _bytes(content: bytes | str = b"", *_: object) -> bytes:
    """Python 2 kept bytes as text, and so does Python 3 in the protocols that both read."""
    return content.encode("latin-1") if isinstance(content, str) else content


_STAND_INS: dict[str, Any] = {
    "numpy.dtype": _Type,
    "numpy.ndarray": _Array,
    "numpy.core.multiarray._reconstruct": _Array,
    "numpy.core.multiarray.scalar": _scalar,
    "numpy.core.numeric._frombuffer": _from_buffer,
    "collections.OrderedDict": dict,
    "_codecs.encode": _bytes,
    "__builtin__.bytes": _bytes,
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        stand_in = _STAND_INS.get(f"{module}.{name}".replace("._core.", ".core."))
        if stand_in is None:
            raise BadInput(f"refused: this pickle would run {module}.{name}, and is not plain data")
        # Wrapped, so that a pickle cannot set attributes on the real one.
        return lambda *arguments: stand_in(*arguments)


def arrays_in(content: bytes, *keys: str) -> list[Array]:
    """The values of some keys of a pickled dictionary."""
    # The unpickler takes memory for any length or memo index that it reads. This scan does not.
    for opcode, argument, _ in pickletools.genops(content):
        if opcode.name in ("PUT", "LONG_BINPUT", "FRAME") and int(argument or 0) > len(content):
            raise ValueError("it claims more than it holds")
    document = _Unpickler(io.BytesIO(content), encoding="latin-1").load()
    items = document.items() if isinstance(document, dict) else ()
    found = {key.decode("latin-1") if isinstance(key, bytes) else key: v for key, v in items}
    if not all(key in found for key in keys):
        raise BadInput(f"expected a pickled dictionary with {' and '.join(keys)}")
    return [_as_array(found[key], key, most_unpacked(len(content))) for key in keys]


def _as_array(value: object, key: str, most_bytes: int, may_have_rows: bool = True) -> Array:
    if isinstance(value, _Array):
        return value.real()
    if isinstance(value, list | tuple) and all(isinstance(each, int | float) for each in value):
        return np.array(value)
    if not (isinstance(value, list | tuple) and may_have_rows):
        raise BadInput(f"expected {key} to be an array, or a list of numbers or of rows")
    first = _as_array(value[0], key, most_bytes, may_have_rows=False)
    if len(value) * first.nbytes > most_bytes:  # a pickle can name one row many times
        raise BadInput(f"its {key} would take over {most_bytes:,} bytes")
    return np.fromiter(
        (_as_array(row, key, most_bytes, may_have_rows=False) for row in value),
        np.dtype((first.dtype, first.shape)),
    )
