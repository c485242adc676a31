"""Writing pictures in the forms that users bring."""

import pickle
from pathlib import Path

import h5py
import numpy as np
from PIL import Image

from figbench.sources.frame import Frame
from figbench.sources.source import Source


def place(name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    return Path(name)


def folders(pictures, labels, pattern="set/{label}/{n}.png", **options):
    for n, (picture, label) in enumerate(zip(pictures, labels, strict=True)):
        image = picture if isinstance(picture, Image.Image) else Image.fromarray(picture)
        image.save(place(pattern.format(n=n, label=label)), **{"format": "PNG", **options})
    return pattern.partition("/")[0]


def npz(pictures, labels, name="set.npz", **others):
    with place(name).open("wb") as file:
        np.savez(file, x_train=pictures, y_train=labels, **others)
    return name


def hdf5(pictures, labels, name="set.h5", first=0, **others):
    with h5py.File(place(name), "w") as root:
        for n, (picture, label) in enumerate(zip(pictures, labels, strict=True), start=first):
            root.create_dataset(f"img_{n}", data=picture, compression="gzip")
            root[f"cls_{n}"] = label
        root.update(others)
    return name


def planes(pictures):
    return pictures.transpose(0, 3, 1, 2).reshape(len(pictures), -1)


def binary(pictures, labels, name="set/data_batch_1.bin"):
    place(name).write_bytes(np.column_stack([labels, planes(pictures)]).astype(np.uint8).tobytes())
    return name.partition("/")[0]


def pickled(pictures, labels, name="set/data_batch_1", protocol=4):
    batch = {b"data": planes(pictures), b"labels": [*labels], b"filenames": np.array(["a.png"])}
    place(name).write_bytes(pickle.dumps(batch, protocol))
    return name.partition("/")[0]


def pickled_by_python_2(pictures, labels, name="set/data_batch_1"):
    """Opcode for opcode as the originals are, in which bytes are text."""
    content = planes(pictures).tobytes()
    place(name).write_bytes(
        b"\x80\x02}q\x01(U\x06labelsq\x02]q\x03("
        + b"".join(b"K%c" % int(label) for label in labels)
        + b"eU\x04dataq\x04cnumpy.core.multiarray\n_reconstruct\nq\x05cnumpy\nndarray\nq\x06"
        + b"K\x00\x85U\x01b\x87Rq\x07(K\x01K%cM\x00\x0c\x86" % len(labels)
        + b"cnumpy\ndtype\nq\x08U\x02u1K\x00K\x01\x87Rq\x09"
        + b"(K\x03U\x01|NNNJ\xff\xff\xff\xffJ\xff\xff\xff\xffK\x00tb\x89T"
        + len(content).to_bytes(4, "little")
        + content
        + b"tbu."
    )
    return name.partition("/")[0]


def read(path, *frame, split="train"):
    with Source(Path(path)) as source:
        return source.read(split, Frame(*frame)).stored.read()
