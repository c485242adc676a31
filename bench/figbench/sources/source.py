"""A path that a user gave: its splits, decoded once and then read from the cache."""

import hashlib
import math
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import msgspec
import numpy as np
from msgspec import Struct

from figbench.data import cache
from figbench.data.stored import Stored, finish
from figbench.errors import BadInput, Unavailable, unknown
from figbench.portable import Array, Stream, digest
from figbench.report.words import counted, printable, size_text
from figbench.sources.archives import Unpacker
from figbench.sources.contents import MOST_PICTURES, Contents, Skipped
from figbench.sources.decoding import decode_all
from figbench.sources.frame import Frame, thumbnail_of
from figbench.sources.listing import File, list_files
from figbench.sources.recognise import recognise
from figbench.spec.layers import shape_text
from figbench.spec.workload import MAX_DATA_BYTES
from figbench.storage import cache_folder

DECODER_REVISION = 1
"""Raise it when the same files may give other pixels, so that stale cache files are not used."""

Progress = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]
"""From a label and a total, something to call with each count that is done."""


class Overview(Struct, frozen=True):
    """What is known before any picture is decoded."""

    form: str
    classes: list[str] | None
    counts: dict[str, int]
    """Of each split, with any pictures that will be skipped."""
    notes: list[str]

    @property
    def split_to_judge(self) -> str:
        """The validation split, or else the only one."""
        return "validation" if "validation" in self.counts else "train"


@dataclass(frozen=True)
class Split:
    labels: Array
    fingerprints: Array
    skipped: dict[str, str]
    """Each file, with the reason."""
    stored: Stored
    """It has pixels if a frame was asked for."""

    @property
    def digest(self) -> str:
        return digest(self.fingerprints, self.labels)

    def skip_notes(self, most: int = 10) -> Iterator[str]:
        if self.skipped:
            yield f"Skipped {counted(len(self.skipped), 'file')} that did not decode:"
        yield from (f"  {file}: {why}" for file, why in islice(self.skipped.items(), most))
        if len(self.skipped) > most:
            yield f"  and {len(self.skipped) - most:,} more; `figbench data inspect --json` has all"

    def leak_notes(self, name: str, training: "Split") -> Iterator[str]:
        theirs = {*training.fingerprints.view("V16").ravel().tolist()}
        if shared := sum(each in theirs for each in self.fingerprints.view("V16").ravel().tolist()):
            yield f"train has {counted(shared, 'picture')} of {name} too, which flatters accuracy."


class _About(Struct, frozen=True):
    overview: Overview
    skipped: dict[str, str]


def quietly(label: str, total: int) -> AbstractContextManager[Callable[[int], None]]:
    return nullcontext(lambda _: None)


class Source(ExitStack):
    """Leaving it deletes what was unpacked. Its splits stay usable."""

    def __init__(self, path: Path, progress: Progress = quietly) -> None:
        super().__init__()
        self.path, self._progress = path, progress
        self._listing = list_files(path.absolute())
        self._signature = f"{DECODER_REVISION} {self._listing.signature}"
        self._overview: Overview | None = None

    @property
    def name(self) -> str:
        return printable(Path(os.path.normpath(self.path.absolute())).name)

    @cached_property
    def contents(self) -> Contents:
        with self._naming_it():
            return recognise(self._listing.files, self._unpack)

    def overview(self, frame: Frame | None) -> Overview:
        """From the cache, if that has the training set in this frame."""
        if self._overview is None:
            found = self._found(self._entry("train", frame))
            self._overview = found[1].overview if found else _overview_of(self.contents)
        return self._overview

    def read(self, split: str, frame: Frame | None) -> Split:
        """Without a frame, the pictures keep their own sizes and only their hashes are kept."""
        path = self._entry(split, frame)
        with cache.locked(path):
            return self._cached(path) or self._decoded(split, frame, path)

    def sample(self, split: str, frame: Frame | None, count: int) -> list[tuple[Array, int]]:
        """A few pictures and their labels, the same each time, without decoding the rest."""
        part, found = self.contents.splits[split], list[tuple[Array, int]]()
        self.require_within_limits(part.length, None)
        with self._naming_it():
            for index in Stream("sample").permutation(part.length):
                with suppress(Skipped):
                    picture, label = part.read(index, frame)
                    found.append(((frame or thumbnail_of(picture)).fit(picture), label))
                if len(found) == count:
                    break
            if not found:
                raise BadInput(f"no picture of {split} decodes")
        return found

    def require_split(self, split: str, frame: Frame | None) -> None:
        if split not in (counts := self.overview(frame).counts):
            raise BadInput(f"{self.path}: {unknown('split', split, counts)}")

    def require_within_limits(self, count: int, frame: Frame | None) -> None:
        with self._naming_it():
            if not 0 < count <= MOST_PICTURES:
                raise BadInput(f"expected 1 to {MOST_PICTURES:,} pictures a split, got {count:,}")
            if frame and (size := count * math.prod(frame.shape)) > MAX_DATA_BYTES:
                raise BadInput(
                    f"{count:,} pictures of {shape_text(frame.shape)} take {size_text(size)}; "
                    f"expected at most {size_text(MAX_DATA_BYTES)}"
                )

    def _entry(self, split: str, frame: Frame | None) -> Path:
        """Not by the signature, so that a changed source replaces its entry."""
        name = hashlib.sha256(repr((self.path.absolute(), split, frame)).encode()).hexdigest()
        return cache_folder("data") / f"decoded-{name[:24]}.bin"

    def _found(self, path: Path) -> tuple[Stored, _About] | None:
        """The entry, if it is of the files as they are now."""
        with suppress(OSError):
            arrays = (stored := Stored.of(path)).arrays("signature", "about")
            if arrays and arrays[0].item() == self._signature:
                return stored, msgspec.json.decode(arrays[1].tobytes(), type=_About)
        return None

    def _cached(self, path: Path) -> Split | None:
        if not (found := self._found(path)):
            return None
        stored, about = found
        arrays = stored.arrays("labels", "fingerprints")
        if not (arrays and stored.is_whole):
            return None
        return Split(arrays[0], arrays[1], about.skipped, stored)

    def _decoded(self, split: str, frame: Frame | None, path: Path) -> Split:
        part, label = self.contents.splits[split], f"Reading {split} of {self.name}"
        self.require_within_limits(part.length, frame)
        with self._naming_it(), _needing_room(path.parent), cache.writing(path) as file:
            with self._progress(label, part.length) as advance:
                decoded = decode_all(part, frame, file.fileno(), advance)
            if not decoded.labels:
                first = ": ".join(next(iter(decoded.skipped.items())))
                raise BadInput(f"no picture of {split} decodes. The first is {first}")
            labels = np.array(decoded.labels, np.int32)
            fingerprints = np.frombuffer(decoded.fingerprints, np.uint8).reshape(-1, 16)
            about = msgspec.json.encode(_About(self.overview(frame), decoded.skipped))
            finish(
                file,
                decoded.pieces,
                frame.shape if frame else (0,),
                labels=labels,
                fingerprints=fingerprints,
                signature=self._signature,
                about=np.frombuffer(about, np.uint8),
            )
            return Split(labels, fingerprints, decoded.skipped, Stored.of(Path(file.name)))

    @cached_property
    def _unpacker(self) -> Unpacker:
        folder = tempfile.TemporaryDirectory(prefix="unpacked-", dir=cache_folder("data"))
        packed_bytes = sum(file.size for file in self._listing.files)
        return Unpacker(Path(self.enter_context(folder)), packed_bytes)

    def _unpack(self, archive: File) -> list[File]:
        with self._progress(f"Unpacking {archive}", 0):
            return self._unpacker.unpack(archive)

    @contextmanager
    def _naming_it(self) -> Iterator[None]:
        try:
            yield
        except BadInput as error:
            problem = str(error).removeprefix(f"{self.path.name}: ")
            raise BadInput(f"{self.path}: {problem}") from None


@contextmanager
def _needing_room(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Unavailable(
            f"cannot keep the decoded pictures in {folder}: {error.strerror}. Set FIGBENCH_CACHE "
            "to another folder."
        ) from None


def _overview_of(contents: Contents) -> Overview:
    counts = {name: part.length for name, part in contents.splits.items()}
    classes = contents.classes and [*map(printable, contents.classes)]
    return Overview(contents.form, classes, counts, [*map(printable, contents.notes)])
