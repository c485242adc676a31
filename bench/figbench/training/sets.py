"""The pictures that a training learns from, and those on which it is judged."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from figbench.data.dataset import generated
from figbench.data.stored import Stored
from figbench.errors import BadInput
from figbench.measure.brought import Brought, bring
from figbench.portable import Array, Stream, digest
from figbench.report.format import Device
from figbench.report.words import counted
from figbench.sources import matching
from figbench.sources.frame import frame_of
from figbench.sources.source import Progress, Source, Split
from figbench.spec.workload import Workload

HELD_OUT_ONE_IN = 10


@dataclass(frozen=True)
class Labelled:
    pictures: Array
    labels: Array
    digest: str
    name: str


@dataclass(frozen=True)
class Sets:
    workload: Workload
    """With epochs of the training pictures."""
    brought: Brought | None
    validation: Labelled
    classes: list[str] | None = None
    source_digest: str = ""
    held_out: bool = False


def generated_set(workload: Workload, split: str) -> Labelled:
    pictures, labels = generated(workload, split)
    return Labelled(pictures, labels, digest(pictures, labels), f"generated {split} pictures")


def labelled(split: Split, name: str) -> Labelled:
    return Labelled(*split.stored.read(), split.digest, name)


def choose_sets(
    workload: Workload,
    data: Path | None,
    validation_data: Path | None,
    resident_on: Device | None,
    progress: Progress,
    say: Callable[[str], None],
) -> Sets:
    if not data:
        if validation_data:
            raise BadInput("--validation-data goes with --data")
        return Sets(workload, None, generated_set(workload, "validation"))
    frame = frame_of(workload)
    with Source(data, progress) as source:
        other = (
            source.enter_context(Source(validation_data, progress)) if validation_data else source
        )
        (brought,) = bring(source, [workload], resident_on, say)
        overview, training = source.overview(frame), source.read("train", frame)
        if one_split := not (validation_data or "validation" in overview.counts):
            brought, validation = _hold_out(brought, training, source)
            say(
                f"There is one split, so {counted(len(validation.labels), 'picture')} are held out."
            )
        else:
            split = matching.held_out(other, frame, source)
            matching.require_labels_fit(other, overview, split, workload, whole=False)
            for line in (*split.skip_notes(), *split.leak_notes("validation", training)):
                say(line)
            validation = labelled(split, f"pictures from {other.name}")
    return Sets(brought.workload, brought, validation, overview.classes, training.digest, one_split)


def held_and_kept(count: int) -> tuple[Array, Array]:
    """The same places for every seed, so that seeds and backends can be compared."""
    held, kept = np.split(Stream("held out").permutation(count), [max(1, count // HELD_OUT_ONE_IN)])
    return np.sort(held), np.sort(kept)


def _hold_out(brought: Brought, whole: Split, source: Source) -> tuple[Brought, Labelled]:
    pictures, labels = whole.stored.read()
    held, kept = held_and_kept(len(labels))
    rest = Brought(
        matching.on_pictures(brought.workload, source, len(kept)),
        Stored.holding(pictures[kept], labels[kept]),
        digest(whole.fingerprints[kept], labels[kept]),
        replace(brought.origin, count=len(kept)),
    )
    held_digest = digest(whole.fingerprints[held], labels[held])
    return rest, Labelled(pictures[held], labels[held], held_digest, "held-out pictures")
