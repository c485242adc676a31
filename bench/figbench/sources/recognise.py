"""Telling which form of data some files are, by their content."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import accumulate
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from figbench.errors import BadInput
from figbench.portable import Array
from figbench.sources import archives, cifar, folders, hdf5, npz, pixels
from figbench.sources.contents import Contents, Part
from figbench.sources.frame import Frame
from figbench.sources.listing import SPLITS, File, natural, some, split_named

MOST_NESTING = 3
FORMS = (
    "class folders of pictures, Kaggle's cat.0.jpg, FigTab HDF5, CIFAR-10 batches, a NumPy .npz, "
    "or a zip, tar, gzip, bzip2 or xz archive of one"
)
_START_BYTES = 512
_OTHER_ARCHIVES = (".7z", ".rar", ".zst", ".zip", ".gz", ".tgz", ".tar")

Reader = Callable[[File], Contents]


class _Sorted(NamedTuple):
    pictures: list[File]
    sets: dict[File, Reader]
    """Files that hold many pictures."""
    packed: list[File]
    unread: list[File]
    """What looks like data and is not. Anything else is ignored without a word."""


def recognise(files: list[File], unpack: Callable[[File], list[File]]) -> Contents:
    for _ in range(MOST_NESTING + 1):
        pictures, sets, packed, unread = _sorted_out(files)
        in_folders = folders.read(pictures) if pictures else None
        in_classes = in_folders and len(in_folders.classes or ()) > 1
        present = [*sets, *(pictures if in_classes else ())]
        if not (wanted := _lacking(packed, present) if present else packed):
            break
        files = [*({*files} - {*wanted}), *(file for each in wanted for file in unpack(each))]
    else:
        raise BadInput(f"expected archives at most {MOST_NESTING} deep in one another")

    if sets and in_classes:
        raise BadInput(f"it has both {some(sorted(sets))} and class folders of pictures. Name one.")
    if not (contents := _combined(sets) if sets else in_folders):
        if pictures:
            raise BadInput(
                f"nothing says which class each picture is ({some(sorted(pictures))}). Put them "
                "in a folder for each class, or name them like cat.0.jpg."
            )
        raise BadInput(f"expected {FORMS}; found {some(sorted(files)) or 'no files'}")
    contents.notes += _left_out([*packed, *unread])
    return _with_usual_names(contents)


def _sorted_out(files: list[File]) -> _Sorted:
    found, alone = _Sorted([], {}, [], []), len(files) == 1
    for file in files:
        # Among many files a picture's name is believed; its content still decides its format.
        if not alone and pixels.named_as_picture(file):
            found.pictures.append(file)
            continue
        start, name = file.start(_START_BYTES), file.name.lower()
        is_npz = start.startswith(archives.ZIP) and npz.is_npz(file)
        if not is_npz and archives.is_archive(start):
            found.packed.append(file)
        elif pixels.starts_as_picture(start):
            found.pictures.append(file)
        elif form := npz if is_npz else _form_of(file, start):
            if alone or form.may_hold_pictures(file):
                found.sets[file] = form.read
            elif name != "batches.meta":
                found.unread.append(file)
        elif name.endswith(_OTHER_ARCHIVES) or not Path(file.location).exists():
            found.unread.append(file)
    return found


def _form_of(file: File, start: bytes) -> ModuleType | None:
    """By its content, or else by its name, so that a damaged file is an error."""
    if start.startswith(hdf5.SIGNATURE):
        return hdf5
    if cifar.is_pickle(start) or cifar.is_binary(file) or cifar.batch_name(file):
        return cifar
    return {".h5": hdf5, ".hdf5": hdf5, ".npz": npz}.get(Path(file.name).suffix.lower())


def _split_of(names: Iterable[str]) -> str | None:
    """The innermost name that says."""
    return next(filter(None, map(split_named, reversed([*names]))), None)


def _lacking(packed: list[File], present: list[File]) -> list[File]:
    """The archives of splits or batches that are not there unpacked. Others are likely copies."""
    if not packed:
        return []
    places = {(*f.folders, "" if pixels.named_as_picture(f) else f.name) for f in present}
    splits, batches = {*map(_split_of, places)}, {*map(cifar.batch_name, present)}

    def is_lacking(archive: File) -> bool:
        if batch := cifar.batch_name(archive):
            return batch not in batches
        return None not in splits and split_named(archive.name) not in (None, *splits)

    return [*filter(is_lacking, packed)]


def _by_split(files: list[File]) -> dict[str, list[File]]:
    """One file for each split, by its name or its folder's; or CIFAR-10's numbered batches."""
    if len(files) == 1:
        return {"train": files}
    files, groups = sorted(files, key=lambda file: natural(str(file))), defaultdict(list)
    for file in files:
        if split := _split_of((*file.folders, file.name)):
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
    return Contents(contents.form, splits, contents.classes, [*unread, *cifar.gaps(read)])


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
