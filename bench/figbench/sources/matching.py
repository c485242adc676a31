"""Whether a user's data suits a workload."""

from msgspec.structs import replace

from figbench.errors import BadInput
from figbench.sources.frame import Frame
from figbench.sources.listing import some
from figbench.sources.source import Overview, Source, Split
from figbench.spec.load import BUILT_IN, load
from figbench.spec.workload import Workload


def require_named_classes_fit(source: Source, overview: Overview, workload: Workload) -> None:
    if (names := overview.classes) and len(names) != workload.classes:
        raise BadInput(
            f"{source.path} has {len(names):,} {'classes' if names[1:] else 'class'} "
            f"({some(names, 10)}), and {workload.name} has {workload.classes}. "
            + _advice(len(names))
        )


def require_labels_fit(
    source: Source, overview: Overview, split: Split, workload: Workload, whole: bool = True
) -> None:
    """Bare numbers need not reach the last class, but those of a `whole` set must pass half-way."""
    low, high = int(split.labels.min()), int(split.labels.max())
    too_few = whole and not overview.classes and 2 * (high + 1) <= workload.classes
    if high >= workload.classes or too_few:
        from_one = (low, high) == (1, workload.classes)
        raise BadInput(
            f"{source.path} has labels from {low} to {high}, "
            f"{'too few classes' if too_few else 'which is out of range'} for {workload.name}: "
            f"its {workload.classes} classes are 0 to {workload.classes - 1}. "
            + ("Labels must count from 0." if from_one else _advice(high + 1))
        )


def held_out(source: Source, frame: Frame | None, training: Source) -> Split:
    """Of `--validation-data`: its validation split, or else its only one."""
    overview, theirs = source.overview(frame), training.overview(frame).classes
    if overview.classes and theirs and overview.classes != theirs:
        raise BadInput(
            f"{source.path} has the classes {some(overview.classes, 10)}, but {training.path} has "
            f"{some(theirs, 10)}"
        )
    return source.read(overview.split_to_judge, frame)


def on_pictures(workload: Workload, source: Source, count: int) -> Workload:
    """The workload, with epochs of so many pictures."""
    if count < workload.batch:
        raise BadInput(
            f"{source.path} has {count:,} training pictures, fewer than {workload.name}'s batch of "
            f"{workload.batch:,}. Pass a smaller --batch."
        )
    return replace(workload, data=replace(workload.data, train=count, validation=0))


def _advice(classes: int) -> str:
    fitting = [name for name in BUILT_IN if load(name).classes == classes]
    own = f"a workload of your own whose last layer has {classes} units"
    return f"Pass --workload with {', '.join(fitting)} or {own}." if fitting else f"Use {own}."
