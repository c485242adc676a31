"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Mode(StrEnum):
    stock = "stock"
    tuned = "tuned"


class Size(StrEnum):
    standard = "standard"
    large = "large"


class Preset(StrEnum):
    publish = "publish"
    nightly = "nightly"


class Task(StrEnum):
    training = "training"
    inference = "inference"


class Precision(StrEnum):
    fp32 = "fp32"
    tf32 = "tf32"
    bf16 = "bf16"


BACKENDS = "torch, jax, keras, keras-jax or triton"
WORKLOADS = "A name from `figbench list`, or a TOML file."
PRECISIONS = "Default: tf32 on a card that has it, else fp32."
FORMS = "A folder of pictures, CIFAR-10, FigTab HDF5, an .npz, or an archive of one."
MOST = 1_000_000

Device = Annotated[
    str | None,
    typer.Option(
        metavar="cpu|cuda:N|UUID", help="Default: the first card, or the CPU if there is none."
    ),
]
OnePrecision = Annotated[
    Precision | None,
    typer.Option(metavar="fp32|tf32|bf16", case_sensitive=False, help=PRECISIONS),
]
Batch = Annotated[
    int | None, typer.Option(metavar="N", min=1, help="Default: the workload's own batch size.")
]
Seed = Annotated[
    int,
    typer.Option(
        metavar="N", min=0, max=2**32 - 1, help="Of weights, order, augmentation and dropout."
    ),
]
Pythons = Annotated[
    list[str] | None,
    typer.Option(
        metavar="[BACKEND=]PYTHON",
        help="The interpreter to run backends in. Repeatable. Default: the one from `figbench "
        "setup`, or else figbench's own.",
    ),
]
Timeout = Annotated[
    int,
    typer.Option(
        metavar="SECONDS", min=1, max=MOST, help="To compile, warm up or check, or for an epoch."
    ),
]
Force = Annotated[bool, typer.Option("--force", help="Replace the output file if it exists.")]
Out = Annotated[Path | None, typer.Option(metavar="FILE", help="Default: standard output.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Picture = Annotated[Path, typer.Option(metavar="FILE", help="PNG, SVG or PDF.")]
Backend = Annotated[str, typer.Option(metavar="NAME", help=f"{BACKENDS}.")]
Workload = Annotated[str, typer.Option(metavar="NAME|FILE", help=WORKLOADS)]

Backends = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help=f"{BACKENDS}; or all installed. Repeatable."),
]
Presets = Annotated[
    Preset | None,
    typer.Option(
        metavar="publish|nightly",
        case_sensitive=False,
        help="publish: all backends, both modes, both sizes, 5 repeats, and fp32 beside the "
        "default precision. nightly: the workloads of a night. Other options override it.",
    ),
]
Workloads = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME|FILE", help=f"{WORKLOADS} Repeatable. Default: all seven, or a preset's."
    ),
]
Data = Annotated[
    Path | None,
    typer.Option(metavar="PATH", help=f"Train on these. {FORMS} Default: generated pictures."),
]
ValidationData = Annotated[
    Path | None,
    typer.Option(metavar="PATH", help="In any form of the data. Default: the data's own split."),
]
Modes = Annotated[
    list[Mode] | None,
    typer.Option(
        metavar="tuned|stock",
        case_sensitive=False,
        help="The framework's tutorial loop, or its fastest form. Repeatable. Default: tuned.",
    ),
]
Precisions = Annotated[
    list[Precision] | None,
    typer.Option(metavar="fp32|tf32|bf16", case_sensitive=False, help=f"Repeatable. {PRECISIONS}"),
]
Sizes = Annotated[
    list[Size] | None,
    typer.Option(
        metavar="standard|large",
        case_sensitive=False,
        help="The tutorial's batch, or one that fills a big card. Repeatable. Default: "
        "standard, unless --batch is given.",
    ),
]
Batches = Annotated[
    list[int] | None,
    typer.Option(metavar="N", min=1, help="A batch size of your own. Repeat it for a sweep."),
]
Epochs = Annotated[
    int | None, typer.Option(metavar="N", min=1, max=MOST, help="Time this many epochs.")
]
Steps = Annotated[
    int | None,
    typer.Option(metavar="N", min=1, help="Cut each timed epoch to this many batches."),
]
Repeats = Annotated[
    int | None,
    typer.Option(metavar="N", min=1, max=1000, help="Fresh processes a result. Default: 3."),
]
Until = Annotated[
    str | None,
    typer.Option(
        metavar="N%",
        help="Add repeats, to 7 or more, until each 95% interval stays within this.",
    ),
]
Budget = Annotated[
    int | None,
    typer.Option(
        metavar="SECONDS", min=1, max=MOST, help="For all that --until adds. Default: 600."
    ),
]


def example(arguments: str, after: str = "") -> str:
    """The end of a command's help. `\\b` keeps the line whole, so that it can be copied."""
    return f"{after}\n\n\b\nExample: figbench {arguments}".lstrip("\n")
