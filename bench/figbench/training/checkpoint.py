"""A model in a safetensors file, with all that is needed to use it in any backend."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from figbench.errors import BadInput
from figbench.plan.state import State
from figbench.portable import Array
from figbench.spec.workload import Workload
from figbench.storage import write

FORMAT = 1
BEST, LAST = "best.safetensors", "last.safetensors"


class About(Struct, frozen=True, kw_only=True):
    format: Literal[1] = 1
    workload: Workload
    classes: list[str] | None
    """None if the labels were bare numbers."""
    backend: str
    epoch: int
    steps_taken: Annotated[int, Meta(ge=0, le=2**60)]
    data: str
    """What it was trained on, in words."""
    generated: bool
    source_digest: str
    """Of the split that the training pictures came from, with any that were held out of it."""
    held_out: bool = False

    @property
    def class_names(self) -> list[str]:
        return self.classes or [*map(str, range(self.workload.classes))]


@dataclass(frozen=True)
class Checkpoint:
    about: About
    offset: Array
    state: State
    """It has no slots unless training can be resumed from it."""
    progress: str = ""
    """What else resuming needs."""

    def save(self, path: Path) -> None:
        names = _names(self.about.workload, len(self.state.slots))
        arrays = (array for kind in (self.state.params, *self.state.slots) for array in kind)
        tensors = {"offset": self.offset, **dict(zip(names, arrays, strict=True))}
        metadata = {"figbench": msgspec.json.encode(self.about).decode(), "progress": self.progress}
        write(path, save(tensors, metadata))


def read(path: Path, with_slots: bool = False) -> Checkpoint:
    """A folder that `train` wrote stands for its best checkpoint."""
    if path.is_dir():
        if not (path / BEST).exists():
            raise BadInput(f"{path} has no {BEST}; name a checkpoint, or one seed's folder")
        path /= BEST
    try:
        with safe_open(path, "np") as file:
            metadata = file.metadata() or {}
            about = _about(path, metadata.get("figbench"))
            workload, slots = about.workload, about.workload.optimizer.slots * with_slots
            shapes = [each.shape for each in workload.parameters] * (1 + slots)
            wanted = {
                "offset": workload.input.shape,
                **dict(zip(_names(workload, slots), shapes, strict=True)),
            }
            offset, *arrays = (_tensor(path, file, name, wanted[name]) for name in wanted)
    except FileNotFoundError:
        raise BadInput(f"{path}: no such checkpoint") from None
    except (SafetensorError, OSError, TypeError) as error:
        raise BadInput(f"{path} is truncated, damaged or not a checkpoint: {error}") from None
    count = len(workload.parameters)
    params, *rest = (arrays[start : start + count] for start in range(0, len(arrays), count))
    state = State(params, rest, about.steps_taken)
    return Checkpoint(about, offset, state, metadata.get("progress", ""))


class _Version(Struct):
    format: int


def _about(path: Path, text: str | None) -> About:
    if text is None:
        raise BadInput(f"{path} is a safetensors file, but not one that figbench wrote")
    try:
        if (version := msgspec.json.decode(text, type=_Version).format) > FORMAT:
            raise BadInput(f"{path} has format {version}, newer than {FORMAT}; upgrade figbench")
        about = msgspec.json.decode(text, type=About)
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadInput(f"{path} has a damaged description: {error}") from None
    if len(about.class_names) != about.workload.classes:
        raise BadInput(f"{path} has not one name for each of its classes")
    return about


def _tensor(path: Path, file: Any, name: str, shape: tuple[int, ...]) -> Array:
    # The header first, since it may name a type or a shape that NumPy cannot hold.
    header = file.get_slice(name)
    if (header.get_dtype(), tuple(header.get_shape())) == ("F32", shape):
        array: Array = file.get_tensor(name)
        if np.isfinite(array).all():
            return array
    raise BadInput(f"{path}: expected {name} to be finite float32 of shape {shape}")


def _names(workload: Workload, slots: int) -> list[str]:
    """Of the parameters, and then of each of the optimizer's slots for them."""
    own = [
        f"layer{number}.{parameter.name}"
        for number, node in enumerate(workload.nodes, start=1)
        for parameter in node.parameters
    ]
    return [*own, *(f"slot{k}.{name}" for k in range(slots) for name in own)]
