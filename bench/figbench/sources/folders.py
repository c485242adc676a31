"""Picture files, labelled by their folders or, as Kaggle has them, by their names."""

import re
from collections import defaultdict

from figbench.errors import BadInput
from figbench.portable import Array
from figbench.report.words import counted
from figbench.sources.contents import Contents, Part, Skipped
from figbench.sources.frame import Frame
from figbench.sources.listing import SPLITS, File, folded, natural, some, split_named
from figbench.sources.pixels import decode

_KAGGLE = re.compile(r"([^\W\d][\w -]*)\.[0-9]+(\.\w+)?")

Groups = dict[str, list[File]]


def read(pictures: list[File]) -> Contents | None:
    """None if nothing gives the pictures a class."""
    notes: list[str] = []
    depth, folders, _ = _branches(pictures, 0)
    if by_split := _splits(folders, depth):
        labelled = {split: _classes(files, depth + 1) for split, files in by_split.items()}
    else:
        labelled = {"train": _classes(pictures, 0)}
    labelled = {split: classes for split, classes in labelled.items() if classes}
    if not labelled:
        return None

    first = min(labelled, key=SPLITS.index)
    keys = sorted(labelled[first], key=lambda name: (natural(name), name))
    for split, classes in [*labelled.items()]:
        if (strangers := sorted(classes.keys() - {*keys})) and len(classes) == 1:
            del labelled[split]  # as in test/unknown/, which is how Keras is given no labels
        elif strangers:
            raise BadInput(
                f"{split} has classes that {first} lacks: {some(strangers)}; {first} has "
                + some(keys, 12)
            )
    splits = {split: _part(classes, keys) for split, classes in labelled.items()}
    if sum(part.length for part in splits.values()) < len(pictures):
        used = {file for each in labelled.values() for files in each.values() for file in files}
        rest = sorted(file for file in pictures if file not in used)
        notes.append(
            f"Left out {counted(len(rest), 'picture')} of no known class or split: {some(rest)}"
        )
    if nested := [key for key in keys if _has_branches(labelled[first][key])]:
        notes.append(
            f"The folders inside {some(nested)} were taken for parts of those classes. If they are "
            "the classes, name the folder that holds them."
        )
    return Contents("picture files", splits, keys, notes)


def _has_branches(files: list[File]) -> bool:
    return len({folded("/".join(place)) for place in {file.folders for file in files}}) > 1


def _branches(files: list[File], depth: int) -> tuple[int, Groups, list[File]]:
    """Where the files first go separate ways: the depth, each folder's, and those beside them."""
    by_name: Groups = defaultdict(list)
    loose: list[File] = []
    for file in files:
        (by_name[file.folders[depth]] if len(file.folders) > depth else loose).append(file)
    folders: Groups = defaultdict(list)
    for name, inside in by_name.items():
        folders[folded(name)] += inside
    if len(folders) == 1 and 2 * len(loose) < len(files):
        return _branches(folders.popitem()[1], depth + 1)
    return depth, folders, loose


def _splits(folders: Groups, depth: int) -> Groups:
    """Empty if the folders are classes, of which one may well be `train`."""
    named = {name: split for name in sorted(folders) if (split := split_named(name))}
    with_classes = sum(len(_classes(folders[name], depth + 1)) > 1 for name in named)
    several = len({*named.values()}) > 1 and 2 * len(named) >= len(folders)
    if not (several or with_classes > 1 or (with_classes and len(folders) <= len(named) + 2)):
        return {}
    for split in SPLITS:
        if len(alike := [name for name in named if named[name] == split]) > 1:
            raise BadInput(f"more than one folder could be the {split} set: {some(alike)}")
    return {split: folders[name] for name, split in named.items()}


def _classes(files: list[File], depth: int) -> Groups:
    below, folders, loose = _branches(files, depth)
    by_name = defaultdict(list)
    for file in loose:
        if kaggle := _KAGGLE.fullmatch(file.name):
            by_name[folded(kaggle[1])].append(file)
    if sum(map(len, by_name.values())) > len(files) / 2 and len(by_name) > 1:
        return by_name
    if 2 * len(loose) < len(files):
        return folders
    # A split may have one class alone, in a folder or by name.
    if below > depth and not split_named(name := loose[0].folders[below - 1]):
        return {folded(name): files}
    return by_name


def _part(classes: Groups, keys: list[str]) -> Part:
    files, labels = list[File](), list[int]()
    for label, key in enumerate(keys):
        files += sorted(classes.get(key, ()), key=_order)
        labels += [label] * (len(files) - len(labels))

    def read(index: int, frame: Frame | None) -> tuple[Array, int]:
        try:
            return decode(files[index], frame), labels[index]
        except BadInput as error:
            raise Skipped(str(files[index]), str(error)) from None

    return Part(len(files), read)


def _order(file: File) -> tuple[str, str]:
    """The same whatever the letter case and the suffix."""
    stem, _, suffix = file.name.rpartition(".")
    stem = stem if stem and not suffix.isdigit() else file.name
    return natural("\0".join((*file.folders, stem))), file.name.casefold()
