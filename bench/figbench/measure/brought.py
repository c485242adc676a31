"""A user's pictures in place of a run's generated ones."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from figbench.data.stored import Stored
from figbench.machine.host import describe_host
from figbench.measure.limits import require_room_for_pictures, require_room_on_host
from figbench.report.format import DataSource, Device
from figbench.sources import matching
from figbench.sources.frame import frame_of
from figbench.sources.source import Source
from figbench.spec.workload import Workload


@dataclass(frozen=True)
class Brought:
    workload: Workload
    """With epochs of these pictures."""
    stored: Stored
    digest: str
    origin: DataSource


def bring(
    source: Source,
    workloads: Collection[Workload],
    resident_on: Device | None,
    say: Callable[[str], None],
) -> list[Brought]:
    """The training set for each workload. What cannot work is refused before any decoding."""
    frames, host = [*map(frame_of, workloads)], describe_host()
    overview = source.overview(frames[0])
    for workload, frame in zip(workloads, frames, strict=True):
        matching.require_named_classes_fit(source, overview, workload)
        source.require_within_limits(overview.counts["train"], frame)
        sized = matching.on_pictures(workload, source, overview.counts["train"])
        if resident_on and resident_on.platform != "cpu":
            require_room_for_pictures(sized, resident_on)
        require_room_on_host(sized, host)

    splits = {frame: source.read("train", frame) for frame in dict.fromkeys(frames)}
    for line in (*overview.notes, *splits[frames[0]].skip_notes()):
        say(line)
    found = []
    for workload, frame in zip(workloads, frames, strict=True):
        split = splits[frame]
        matching.require_labels_fit(source, overview, split, workload)
        count = len(split.labels)
        origin = DataSource(source.name, False, count, overview.form, len(split.skipped))
        sized = matching.on_pictures(workload, source, count)
        found.append(Brought(sized, split.stored, split.digest, origin))
    return found
