"""Telling which form of data some files are, by their content."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable
from itertools import accumulate

from figbench.errors import BadInput
from figbench.portable import Array
from figbench.sources import archives, cifar, folders, hdf5, npz, pixels
from figbench.sources.contents import Contents, Part
from figbench.sources.frame import Frame
from figbench.sources.listing import SPLITS, File, natural, some, split_named

MOST_NESTING = 3
FORMS = (
    "class folders of pictures, Kaggle's cat.0.jpg, FigTab HDF5, CIFAR-10 batches, a NumPy .npz, "
    "or a zip or tar archive of one"
)
_START_BYTES = 512

Reader = Callable[[File], Contents]


def recognise(files: list[File], unpack: Callable[[File], list[File]]) -> Contents:
    """An archive is opened only if nothing beside it is data, since that is often its content."""
    notes = []
    for _ in range(MOST_NESTING + 1):
        pictures, sets, packed = _sorted_out(files)
        in_classes = folders.read(pictures) if pictures else None
        if in_classes and (len(in_classes.classes or ()) > 1 or not (sets or packed)):
            contents = in_classes
            notes += _left_out([*sets])
        elif sets:
            contents = _combined(sets)
        elif packed:
            chosen = [file for group in _by_split(packed).values() for file in group]
            notes += _left_out([file for file in packed if file not in chosen])
            files = [file for archive in chosen for file in unpack(archive)]
            continue
        elif pictures:
            raise BadInput(
                f"nothing says which class each picture is ({some(sorted(pictures))}). Put them "
                "in a folder for each class, or name them like cat.0.jpg."
            )
        else:
            found = some(sorted(files)) or "no files"
            raise BadInput(f"expected {FORMS}; found {found}")
        contents.notes += notes
        return _with_usual_names(contents)
    raise BadInput(f"expected archives at most {MOST_NESTING} deep in one another")


def _sorted_out(files: list[File]) -> tuple[list[File], dict[File, Reader], list[File]]:
    """Pictures, files that hold whole sets, and archives. Anything else is ignored."""
    pictures, sets, packed = [], dict[File, Reader](), []
    for file in files:
        # Among many files a picture's name is believed; its content still decides its format.
        if len(files) > 1 and pixels.named_as_picture(file):
            pictures.append(file)
        elif (start := file.start(_START_BYTES)).startswith(hdf5.SIGNATURE):
            sets[file] = hdf5.read
        elif start.startswith(archives.ZIP) and npz.is_npz(file):
            sets[file] = npz.read
        elif archives.is_archive(start):
            packed.append(file)
        elif pixels.starts_as_picture(start):
            pictures.append(file)
        elif (
            cifar.batch_name(file)
            or cifar.is_binary(file)
            or (cifar.is_pickle(start) and file.name.lower() != "batches.meta")
        ):
            sets[file] = cifar.read
    return pictures, sets, packed


def _by_split(files: list[File]) -> dict[str, list[File]]:
    """One file for each split, by its name or its folder's; or CIFAR-10's numbered batches."""
    if len(files) == 1:
        return {"train": files}
    files, groups = sorted(files, key=lambda file: natural(str(file))), defaultdict(list)
    for file in files:
        if split := next(filter(None, map(split_named, (file.name, *file.folders[::-1]))), None):
            groups[split].append(file)
    for group in groups.values() if "train" in groups else [files]:
        batches = {cifar.batch_name(file) for file in group} - {None}
        if len(group) > 1 and (len(batches) < len(group) or len({f.folders for f in group}) > 1):
            raise BadInput(f"more than one file could be meant: {some(group, 8)}. Name one.")
    return groups


def _combined(sets: dict[File, Reader]) -> Contents:
    groups = _by_split([*sets])
    read = {file: sets[file](file) for split in SPLITS for file in groups.get(split, ())}
    (first, contents), *others = read.items()
    if not others:
        contents.notes += _left_out([file for file in sets if file != first])
        return contents
    for file, other in read.items():
        if len(other.splits) > 1:
            raise BadInput(f"{file} has splits of its own, and is not alone: {some([*read])}")
        if other.classes != contents.classes and other.classes and contents.classes:
            raise BadInput(f"{first} and {file} have different classes")
    splits = {
        split: _joined([part for file in group for part in read[file].splits.values()])
        for split, group in groups.items()
    }
    unread = _left_out([file for file in sets if file not in read])
    return Contents(contents.form, splits, contents.classes, unread)


def _joined(parts: list[Part]) -> Part:
    starts = [0, *accumulate(part.length for part in parts)]

    def read(index: int, frame: Frame | None) -> tuple[Array, int]:
        which = bisect_right(starts, index) - 1
        return parts[which].read(index - starts[which], frame)

    return Part(starts[-1], read)


def _with_usual_names(contents: Contents) -> Contents:
    """A lone split is `train`, and a lone held-out one `validation`."""
    parts = [contents.splits[name] for name in SPLITS if name in contents.splits]
    parts = [part for n, part in enumerate(parts) if part.length or n == 0]
    if len(parts) > 1 and "train" not in contents.splits:
        raise BadInput("it has validation and test pictures, but none for training. Name one set.")
    contents.splits = dict(zip(SPLITS, parts, strict=False))
    return contents


def _left_out(files: list[File]) -> list[str]:
    return [f"Did not read {some(sorted(files))}"] if files else []
