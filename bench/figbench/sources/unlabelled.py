"""Pictures to predict: files, folders of them, or arrays."""

from collections.abc import Callable, Iterable, Iterator
from os import PathLike
from pathlib import Path

import numpy as np
from PIL import Image

from figbench.errors import BadInput
from figbench.portable import Array
from figbench.report.words import printable
from figbench.sources import pixels
from figbench.sources.frame import Frame
from figbench.sources.listing import list_files, natural

One = str | PathLike[str] | Array | Image.Image
Pictures = One | Iterable[One]


def read_unlabelled(
    given: Pictures, frame: Frame, say: Callable[[str], None]
) -> tuple[list[str | None], Array]:
    """Each picture's file, and the pictures. A file that does not decode is an error if it was
    named itself, and is skipped if its folder was."""
    found = [*_each(given, frame, say)]
    if not found:
        raise BadInput("there are no pictures to predict")
    return [file for file, _ in found], np.stack([picture for _, picture in found])


def _each(
    given: Pictures, frame: Frame, say: Callable[[str], None]
) -> Iterator[tuple[str | None, Array]]:
    if isinstance(given, str | PathLike):
        yield from _files(Path(given), frame, say)
    elif isinstance(given, Image.Image):
        yield None, frame.fit(pixels.upright_rgb(given))
    elif isinstance(given, np.ndarray):
        alone = given.ndim == 2 or (given.ndim == 3 and given.shape[2] in (1, 3, 4))
        pixels.require_picture_shape(given.shape if alone else given.shape[1:])
        for picture in pixels.as_bytes(given[None] if alone else given):
            yield None, frame.fit(pixels.as_rgb(picture))
    elif isinstance(given, Iterable) and not isinstance(given, bytes):
        for each in given:
            yield from _each(each, frame, say)
    else:
        raise BadInput(f"expected paths, Pillow images or NumPy arrays, got {type(given).__name__}")


def _files(path: Path, frame: Frame, say: Callable[[str], None]) -> Iterator[tuple[str, Array]]:
    is_folder = path.is_dir()
    for file in sorted(list_files(path).files, key=lambda file: natural(str(file))):
        if is_folder and not (
            pixels.named_as_picture(file) or pixels.starts_as_picture(file.start(16))
        ):
            continue
        try:
            yield file.location, frame.fit(pixels.decode(file, frame))
        except BadInput as error:
            if not is_folder:
                raise BadInput(f"{path}: {error}") from None
            say(printable(f"Skipped {file.location}: {error}"))
