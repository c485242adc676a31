"""CIFAR-10's batches, binary or pickled."""

import re
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

import numpy as np

from figbench.errors import BadInput
from figbench.portable import Array
from figbench.sources import pickles
from figbench.sources.arrays import part_of
from figbench.sources.contents import MOST_PICTURES, Contents, reading
from figbench.sources.listing import File
from figbench.spec.layers import shape_text

CLASSES = "airplane automobile bird cat deer dog frog horse ship truck"
PLANES = (3, 32, 32)
RECORD_BYTES = 1 + 3 * 32 * 32

_BATCH = re.compile(r"(data_batch_[0-9]+|test_batch)(\.\w+){0,2}", re.IGNORECASE)


def batch_name(file: File) -> str | None:
    return match[1].lower() if (match := _BATCH.fullmatch(file.name)) else None


def is_pickle(start: bytes) -> bool:
    return bool(re.match(rb"\x80[\x02-\x05]|\(d[pSVc]|}q", start))


def may_hold_pictures(file: File) -> bool:
    """Unlike the pickle of a model or a history."""
    if batch_name(file) or file.size > MOST_PICTURES * RECORD_BYTES or is_binary(file):
        return True
    content = file.start(file.size)
    return b"data" in content and b"labels" in content


def gaps(files: Iterable[File]) -> list[str]:
    names = filter(None, map(batch_name, files))
    numbers = sorted(int(name.rpartition("_")[2]) for name in names if name != "test_batch")
    missing = [str(one + 1) for one, other in pairwise([0, *numbers]) if other > one + 1]
    return [f"There is no data_batch_{number}." for number in missing]


def is_binary(file: File) -> bool:
    """It has no signature, only records that begin with a label. The last may be cut short."""
    labels = file.start(32 * RECORD_BYTES)[::RECORD_BYTES]
    is_whole = file.size % RECORD_BYTES == 0
    return bool(labels) and max(labels) < 10 and (is_whole or len({*labels}) > 2)


def read(file: File) -> Contents:
    classes = CLASSES.split()
    with reading(file, "CIFAR-10 batch"):
        if file.size > MOST_PICTURES * RECORD_BYTES:
            raise BadInput(f"expected at most {MOST_PICTURES:,} pictures")
        content = Path(file.location).read_bytes()
        pictures, labels = _pickled(content) if is_pickle(content) else _binary(content)
        return Contents("CIFAR-10", {"train": part_of(pictures, labels, len(classes))}, classes)


def _binary(content: bytes) -> tuple[Array, Array]:
    if not content or len(content) % RECORD_BYTES:
        raise ValueError(f"its {len(content):,} bytes are not whole records of {RECORD_BYTES:,}")
    records = np.frombuffer(content, np.uint8).reshape(-1, RECORD_BYTES)
    return records[:, 1:].reshape(-1, *PLANES), records[:, 0]


def _pickled(content: bytes) -> tuple[Array, Array]:
    pictures, labels = pickles.arrays_in(content, "data", "labels")
    if pictures.ndim == 2 and pictures.shape[1] != RECORD_BYTES - 1:
        raise BadInput(f"expected 3,072 values a picture, got data of {shape_text(pictures.shape)}")
    return pictures.reshape(-1, *PLANES) if pictures.ndim == 2 else pictures, labels
