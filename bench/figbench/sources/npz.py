"""NumPy's archives, with the names that Keras's data sets use."""

import zipfile
from contextlib import suppress

import numpy as np

from figbench.errors import BadInput
from figbench.portable import Array
from figbench.sources.arrays import part_of
from figbench.sources.contents import Contents, most_unpacked, reading
from figbench.sources.listing import File, some, split_named


def is_npz(file: File) -> bool:
    """Of a zip file."""
    with suppress(Exception), zipfile.ZipFile(file.location) as archive:
        return all(name.endswith(".npy") for name in archive.namelist() or [""])
    return False


def may_hold_pictures(file: File) -> bool:
    """Unlike an archive of weights. A damaged file may."""
    with suppress(Exception), zipfile.ZipFile(file.location) as archive:
        return any(name.lower().startswith("x_") for name in archive.namelist())
    return True


def read(file: File) -> Contents:
    with reading(file, "NumPy archive"), zipfile.ZipFile(file.location) as archive:
        size, most = sum(each.file_size for each in archive.infolist()), most_unpacked(file.size)
        if size > most:
            raise BadInput(f"it unpacks to {size:,} bytes; expected at most {most:,}")
        # Lower case last, since people keep one-hot labels as Y_train beside y_train.
        names = sorted(name.removesuffix(".npy") for name in archive.namelist())
        known = {name.lower(): name for name in names}
        splits, notes = {}, []
        for key, name in known.items():
            if key.startswith("x_") and (split := split_named(key)):
                if (labels := known.get(f"y{key[1:]}")) is None:
                    notes.append(f"Left out {name}, since there is no y{key[1:]}.")
                    continue
                if split in splits:
                    raise BadInput(f"expected one array of {split} pictures, got {some(names, 12)}")
                try:
                    splits[split] = part_of(_array(archive, name), _array(archive, labels))
                except BadInput as error:
                    raise BadInput(f"{name} and {labels}: {error}") from None
        if not splits or ("x_train" in known and "train" not in splits):
            raise BadInput(f"expected the arrays x_train and y_train, got {some(names, 12)}")
    return Contents("NumPy archive", splits, notes=notes)


def _array(archive: zipfile.ZipFile, name: str) -> Array:
    with archive.open(f"{name}.npy") as member:
        try:
            array: Array = np.lib.format.read_array(member, allow_pickle=False)
        except ValueError as error:
            if "allow_pickle" in str(error):
                raise BadInput("expected numbers, got Python objects, which are not read") from None
            raise
    return array
