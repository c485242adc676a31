"""`figbench data preview`."""

from functools import partial
from pathlib import Path

from figbench.cli.output import picture_path
from figbench.cli.sources import opened
from figbench.cli.text import say
from figbench.data.dataset import training_set
from figbench.errors import BadInput
from figbench.plan.warps import draw_warps, warped
from figbench.portable import Array, Stream
from figbench.publish.plots import gallery
from figbench.publish.plots.canvas import Chart
from figbench.sources.frame import frame_of
from figbench.spec.load import load
from figbench.spec.workload import Workload
from figbench.storage import writable_cache

ACROSS = 6
MOST_AUGMENTED = 20


def preview(
    path: Path | None,
    workload_name: str | None,
    split: str,
    count: int,
    augment: bool,
    out: Path,
    force: bool,
) -> None:
    picture_path(out, force)
    workload = load(workload_name) if workload_name else None
    if augment and not (workload and workload.augmentation):
        raise BadInput("--augment needs a --workload that has augmentation, such as cifar2")
    if augment and count > MOST_AUGMENTED:
        raise BadInput(f"--augment shows at most {MOST_AUGMENTED} pictures, one a row")
    frame = frame_of(workload) if workload else None
    if path:
        with opened(path) as source:
            source.require_split(split, frame)
            overview = source.overview(frame)
            title, names = f"{source.name}, {split}", dict(enumerate(overview.classes or ()))
            sample = source.sample(split, frame, count)
    elif workload and split == "train":
        with writable_cache(say):
            data = training_set(workload)
        title, names = "generated pictures", {}
        sample = [*zip(data.pictures[:count], data.labels.tolist(), strict=False)]
    else:
        raise BadInput("give a PATH, or a --workload to see its generated training pictures")

    tiles = []
    for number, (picture, label) in enumerate(sample):
        tiles.append((picture, names.get(label, str(label))))
        if augment and workload:
            tiles += [(each, "") for each in _augmented(picture, workload, number)]
    title += f", as {workload.name} sees them" if workload else ""
    title += ". Each row is one picture and its augmentations." * augment
    Chart(partial(gallery.draw, tiles, ACROSS, title)).save(out)
    print(f"Wrote {out}")


def _augmented(picture: Array, workload: Workload, number: int) -> Array:
    assert workload.augmentation
    warps = draw_warps(workload.augmentation, picture.shape, ACROSS - 1, Stream("preview", number))
    return warped(picture[None].repeat(len(warps), axis=0), warps)
