"""`figbench train`, and the commands that use what it leaves, with their options."""

from pathlib import Path
from typing import Annotated

import typer

from figbench.cli import options
from figbench.cli.data_commands import SplitName
from figbench.cli.options import (
    BACKENDS,
    FORMS,
    MOST,
    WORKLOADS,
    AsJson,
    Force,
    Mode,
    Picture,
    example,
)
from figbench.defaults import DEFAULT_TIMEOUT

commands = typer.Typer()
draw = typer.Typer(
    help="Draw a training's curves, feature maps or a model.",
    epilog=example("draw curves tiny"),
    no_args_is_help=True,
)
commands.add_typer(draw, name="draw")

Checkpoint = Annotated[
    Path, typer.Argument(metavar="CHECKPOINT", help="A file, or a training's folder for its best.")
]


@commands.command(
    epilog=example(
        "train --backend jax --workload figtab-tiny --out tiny",
        after="Exit status: 0 fine; 3 it could not run; 4 a wrong result; 5 the target was missed.",
    )
)
def train(
    backend: options.Backend,
    workload: options.Workload,
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="For the history and checkpoints.")],
    device: options.Device = None,
    data: options.Data = None,
    validation_data: options.ValidationData = None,
    epochs: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=MOST, help="Default: the workload's.")
    ] = None,
    target_accuracy: Annotated[
        str | None,
        typer.Option(metavar="N%", help="Stop at this validation accuracy, and write a report."),
    ] = None,
    min_accuracy: Annotated[
        str | None,
        typer.Option(metavar="N%", help="Keep each record of training accuracy above this..."),
    ] = None,
    max_gap: Annotated[
        str | None,
        typer.Option(metavar="N%", help="...if validation is this near. Defaults: the workload's."),
    ] = None,
    seed: options.Seed = 0,
    seeds: Annotated[
        int, typer.Option(metavar="N", min=1, help="Train this many, counting up from --seed.")
    ] = 1,
    mode: Annotated[Mode, typer.Option(metavar="tuned|stock", case_sensitive=False)] = Mode.tuned,
    precision: options.OnePrecision = None,
    batch: options.Batch = None,
    timeout: options.Timeout = DEFAULT_TIMEOUT,
    python: options.Pythons = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on from where the training in --out was left.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace the training in --out.")] = False,
) -> None:
    """Train a workload by its recipe, with the step `run` times.

    A file called `stop` in the folder ends it after the epoch. One called `pause` draws the curves
    so far, and holds it until the file is deleted.
    """
    from figbench.cli.shares import accuracy
    from figbench.cli.train import train_and_show
    from figbench.training.request import Request

    request = Request(
        workload=workload,
        backend=backend,
        out=out,
        device=device,
        mode=mode.value,
        precision=precision and precision.value,
        batch=batch,
        data=data,
        validation_data=validation_data,
        epochs=epochs,
        target_accuracy=accuracy("--target-accuracy", target_accuracy),
        min_accuracy=accuracy("--min-accuracy", min_accuracy),
        max_gap=accuracy("--max-gap", max_gap),
        seed=seed,
        seeds=seeds,
        resume=resume,
        force=force,
        python=python or (),
        timeout=timeout,
    )
    raise typer.Exit(train_and_show(request))


@commands.command(epilog=example("evaluate tiny --data test.h5 --mistakes wrong.png"))
def evaluate(
    checkpoint: Checkpoint,
    data: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help=f"{FORMS} Default: generated validation pictures."),
    ] = None,
    split: Annotated[
        SplitName | None,
        typer.Option(
            metavar="|".join(SplitName),
            case_sensitive=False,
            help="Default: validation, or else the only one.",
        ),
    ] = None,
    sample: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Use only this many pictures.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Of the sample.")] = 0,
    backend: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"{BACKENDS}. Default: the one that trained.")
    ] = None,
    device: options.Device = None,
    precision: options.OnePrecision = None,
    confusion: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the confusion matrix here.")
    ] = None,
    mistakes: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the surest wrong predictions here.")
    ] = None,
    as_json: AsJson = False,
    timeout: options.Timeout = DEFAULT_TIMEOUT,
    python: options.Pythons = None,
    force: Force = False,
) -> None:
    """Measure a checkpoint's accuracy on labelled pictures."""
    from figbench.cli.model import draw_evaluation, opened_model, show_evaluation
    from figbench.cli.output import picture_path

    for path in filter(None, (confusion, mistakes)):
        picture_path(path, force)
    found = opened_model(checkpoint, python, timeout).evaluate(
        data,
        split=split and split.value,
        sample=sample,
        seed=seed,
        backend=backend,
        device=device,
        precision=precision and precision.value,
    )
    draw_evaluation(found, confusion, mistakes)
    show_evaluation(found, as_json)


@commands.command(epilog=example("predict pets cat.jpg holiday/"))
def predict(
    checkpoint: Checkpoint,
    pictures: Annotated[
        list[Path], typer.Argument(metavar="PICTURE", help="Files, or folders of them.")
    ],
    backend: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"{BACKENDS}. Default: none, but NumPy.")
    ] = None,
    device: options.Device = None,
    precision: options.OnePrecision = None,
    as_json: AsJson = False,
    timeout: options.Timeout = DEFAULT_TIMEOUT,
    python: options.Pythons = None,
) -> None:
    """Say which class a checkpoint takes each picture for."""
    from figbench.cli.model import opened_model, show_predictions

    model = opened_model(checkpoint, python, timeout)
    how = {"backend": backend, "device": device, "precision": precision and precision.value}
    show_predictions(model.predict(pictures, **how), model.classes, as_json)


@draw.command(epilog=example("draw curves tiny --out curves.pdf"))
def curves(
    training: Annotated[Path, typer.Argument(metavar="FOLDER", help="Or its history.json.")],
    out: Picture = Path("curves.png"),
    force: Force = False,
) -> None:
    """Accuracy and loss by epoch, with the two fitting scores."""
    from figbench.api import load_training
    from figbench.cli.model import write_chart

    write_chart(load_training(training).curves(), out, force)


@draw.command(epilog=example("draw features pets cat.jpg"))
def features(
    checkpoint: Checkpoint,
    picture: Annotated[Path, typer.Argument(metavar="PICTURE")],
    layer: Annotated[
        list[int] | None,
        typer.Option(
            metavar="N",
            help="As `figbench show` numbers them. Repeatable. Default: each convolution.",
        ),
    ] = None,
    out: Picture = Path("features.png"),
    force: Force = False,
) -> None:
    """What each convolution makes of a picture."""
    from figbench.cli.model import opened_model, write_chart

    write_chart(opened_model(checkpoint).feature_maps(picture, layer or ()), out, force)


@draw.command(epilog=example("draw model figtab3 --out figtab3.svg"))
def model(
    workload: Annotated[
        str, typer.Argument(metavar="NAME|FILE", help=f"{WORKLOADS} Or a checkpoint.")
    ],
    out: Picture = Path("model.png"),
    force: Force = False,
) -> None:
    """A diagram of the layers, with their shapes and parameters."""
    from figbench.api import diagram
    from figbench.cli.model import write_chart

    write_chart(diagram(workload), out, force)
