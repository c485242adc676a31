"""`figbench data`, and its options."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from figbench.cli.options import (
    FORMS,
    MOST,
    WORKLOADS,
    AsJson,
    Force,
    Picture,
    ValidationData,
    example,
)

commands = typer.Typer(
    help="Inspect, preview, fetch and generate pictures.",
    epilog=example("data inspect photos"),
    no_args_is_help=True,
)


class Known(StrEnum):
    cifar10 = "cifar10"
    catsdogs = "catsdogs"


class Label(StrEnum):
    counting = "count"
    row = "row"
    diagonal = "diagonal"


class SplitName(StrEnum):
    train = "train"
    validation = "validation"
    test = "test"


SeenBy = Annotated[
    str | None,
    typer.Option(metavar="NAME|FILE", help=f"Resized as for this workload. {WORKLOADS}"),
]


@commands.command(epilog=example("data inspect cats_and_dogs --workload catsdogs1"))
def inspect(
    path: Annotated[Path, typer.Argument(metavar="PATH", help=FORMS)],
    validation_data: ValidationData = None,
    workload: SeenBy = None,
    as_json: AsJson = False,
) -> None:
    """Show the splits, classes, digests and skipped files."""
    from figbench.cli.data_inspect import inspect

    inspect(path, validation_data, workload, as_json)


@commands.command(epilog=example("data preview photos --workload catsdogs1 --augment"))
def preview(
    path: Annotated[
        Path | None,
        typer.Argument(metavar="PATH", help=f"{FORMS} Default: the workload's generated ones."),
    ] = None,
    workload: SeenBy = None,
    split: Annotated[
        SplitName, typer.Option(metavar="|".join(SplitName), case_sensitive=False)
    ] = SplitName.train,
    sample: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, max=100, help="How many pictures. Default: 24, or 6 with --augment."
        ),
    ] = None,
    augment: Annotated[
        bool, typer.Option("--augment", help="Follow each with the workload's augmentations of it.")
    ] = False,
    out: Picture = Path("preview.png"),
    force: Force = False,
) -> None:
    """Draw a labelled grid of some pictures."""
    from figbench.cli.data_preview import preview

    preview(path, workload, split.value, sample or (6 if augment else 24), augment, out, force)


@commands.command(epilog=example("data fetch cifar10"))
def fetch(
    name: Annotated[Known, typer.Argument(metavar="|".join(Known), case_sensitive=False)],
    out: Annotated[Path, typer.Option(metavar="FOLDER")] = Path("figbench-data"),
    url: Annotated[
        str | None,
        typer.Option("--url", metavar="URL", help="A mirror's copy. The checksum still holds."),
    ] = None,
    force: Force = False,
) -> None:
    """Download a tutorial's data set, and verify it."""
    from figbench.cli.data_files import fetch

    fetch(name, out, url, force)


@commands.command(epilog=example("data generate --count 5000 --seed 1 --out test.h5"))
def generate(
    out: Annotated[Path, typer.Option(metavar="FILE.h5", help="The HDF5 file to write.")],
    count: Annotated[int, typer.Option(metavar="N", min=1, max=MOST)] = 10_000,
    side: Annotated[int, typer.Option(metavar="PIXELS", min=24, max=1024)] = 48,
    seed: Annotated[int, typer.Option(metavar="N", min=0, max=2**32 - 1)] = 0,
    label: Annotated[
        Label,
        typer.Option(
            metavar="|".join(Label),
            case_sensitive=False,
            help="The number of triangles, or whether one shape fills a row, or a diagonal.",
        ),
    ] = Label.counting,
    force: Force = False,
) -> None:
    """Write FigTab pictures in the tutorial's HDF5 layout."""
    from figbench.cli.data_files import generate

    generate(out, label.value, count, side, seed, force)
