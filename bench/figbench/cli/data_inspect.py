"""`figbench data inspect`."""

import json
from pathlib import Path

import numpy as np

from figbench.cli.sources import opened
from figbench.cli.text import print_table
from figbench.sources import matching
from figbench.sources.frame import frame_of
from figbench.spec.load import load

FORMAT = 1
MOST_ROWS = 100


def inspect(
    path: Path, validation_path: Path | None, workload_name: str | None, as_json: bool
) -> None:
    workload = load(workload_name) if workload_name else None
    frame = frame_of(workload) if workload else None
    with opened(path) as source:
        overview = source.overview(frame)
        if workload:
            matching.require_named_classes_fit(source, overview, workload)
        wanted = ["train"] if validation_path else [*overview.counts]
        splits = {name: source.read(name, frame) for name in wanted}
    notes = [*overview.notes]
    origins = dict.fromkeys(splits, source)
    if validation_path:
        with opened(validation_path) as other:
            splits["validation"] = matching.held_out(other, frame, source)
            notes += other.overview(frame).notes
        origins["validation"] = other
    for name, split in splits.items():
        if workload:
            matching.require_labels_fit(origins[name], overview, split, workload, name == "train")
        if name != "train":
            notes += split.leak_notes(name, splits["train"])

    highest = max(int(split.labels.max()) for split in splits.values())
    named = overview.classes or []
    classes = [*named, *map(str, range(len(named), highest + 1))]
    counts = {n: np.bincount(s.labels, minlength=len(classes)).tolist() for n, s in splits.items()}
    if as_json:
        skipped = {
            str(origins[name].path / file) if validation_path else file: reason
            for name, split in splits.items()
            for file, reason in split.skipped.items()
        }
        document = {
            "format": FORMAT,
            "form": overview.form,
            "classes": classes,
            "splits": {
                name: {"count": len(s.labels), "class_counts": counts[name], "digest": s.digest}
                for name, s in splits.items()
            },
            "skipped": [*skipped],
            "skip_reasons": skipped,
            "notes": notes,
        }
        print(json.dumps(document, indent=2))
        return
    print(
        f"{source.name}: {overview.form}" + (f", as {workload.name} sees them" if workload else "")
    )
    print()
    _print_counts(classes, counts)
    print()
    for name, split in splits.items():
        print(f"Digest of {name}: {split.digest}")
    for line in (*notes, *(line for split in splits.values() for line in split.skip_notes(50))):
        print(line)


def _print_counts(classes: list[str], counts: dict[str, list[int]]) -> None:
    rows = [
        (str(label), name, *(f"{each[label]:,}" for each in counts.values()))
        for label, name in enumerate(classes[:MOST_ROWS])
    ]
    if len(classes) > MOST_ROWS:
        rows.append(("", f"and {len(classes) - MOST_ROWS:,} more"))
    rows.append(("", "all", *(f"{sum(each):,}" for each in counts.values())))
    print_table(("label", "class", *counts), rows, text=["class"])
