"""The commands and their options. Each imports its work when called, so that --help is quick."""

import gc
import io
import signal
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from figbench import __version__
from figbench.cli import data_commands, fleet_commands, model_commands, options, report_commands
from figbench.cli.options import (
    BACKENDS,
    MOST,
    WORKLOADS,
    Batch,
    Device,
    Force,
    Pythons,
    Seed,
    Timeout,
    example,
)
from figbench.defaults import DEFAULT_TIMEOUT
from figbench.errors import Exit, FigbenchError
from figbench.report.words import printable

app = typer.Typer(
    add_completion=False,
    epilog=example("run --backend jax"),
    context_settings={"help_option_names": ["-h", "--help"]},
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(report_commands.commands)
app.add_typer(fleet_commands.commands)
app.add_typer(model_commands.commands)
app.add_typer(data_commands.commands, name="data")


class Wheels(StrEnum):
    cpu = "cpu"
    cuda12 = "cuda12"
    cuda13 = "cuda13"


def _print_version(asked: bool) -> None:
    if asked:
        print(f"figbench {__version__}")
        raise typer.Exit


@app.callback()
def figbench(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Time the training of seven CNNs in PyTorch, JAX and Keras, and prove the maths."""


@app.command(epilog=example("run --backend jax --device cuda:0"))
def run(
    context: typer.Context,
    backend: options.Backends = None,
    preset: options.Presets = None,
    device: Device = None,
    workload: options.Workloads = None,
    data: options.Data = None,
    task: Annotated[
        options.Task,
        typer.Option(
            metavar="training|inference",
            case_sensitive=False,
            help="inference times the latency and throughput of the forward pass.",
        ),
    ] = options.Task.training,
    mode: options.Modes = None,
    precision: options.Precisions = None,
    size: options.Sizes = None,
    batch: options.Batches = None,
    epochs: options.Epochs = None,
    steps: options.Steps = None,
    repeats: options.Repeats = None,
    until: options.Until = None,
    budget: options.Budget = None,
    seed: Seed = 0,
    timeout: Timeout = DEFAULT_TIMEOUT,
    python: Pythons = None,
    out: Annotated[
        Path,
        typer.Option(metavar="FILE.json|FOLDER", help="In a folder, the report gets a new name."),
    ] = Path("figbench-results"),
    force: Force = False,
    resume: Annotated[
        bool, typer.Option("--resume", help="Finish this command's interrupted run in --out.")
    ] = False,
) -> None:
    """Train, check and time workloads, and write a report."""
    from figbench.cli.request import RunOptions, build_request
    from figbench.cli.run import run_and_report

    request = build_request(RunOptions.of(context.params), device)
    raise typer.Exit(run_and_report(request, out, force, resume))


@app.command(epilog=example("trace --backend torch --workload cifar1 --steps 3 --out t.h5"))
def trace(
    backend: options.Backend,
    workload: options.Workload,
    steps: Annotated[
        int, typer.Option(metavar="N", min=1, max=MOST, help="How many steps to record.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE.h5", help="The HDF5 file to write.")],
    device: Device = None,
    precision: options.OnePrecision = None,
    batch: Batch = None,
    data: options.Data = None,
    seed: Seed = 0,
    timeout: Timeout = DEFAULT_TIMEOUT,
    python: Pythons = None,
    force: Force = False,
) -> None:
    """Record the inputs, loss and parameters of the first steps."""
    from figbench.cli.trace import record

    pythons = python or ()
    what = (workload, data, device, precision, batch, seed, steps)
    record(backend, pythons, *what, out, force, timeout)


@app.command(epilog=example("doctor --backend torch"))
def doctor(
    backend: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help=f"{BACKENDS}. Repeatable. Default: all installed."),
    ] = None,
    device: Device = None,
    timeout: Timeout = DEFAULT_TIMEOUT,
    python: Pythons = None,
) -> None:
    """Try each backend on the device, and say how to fix what fails."""
    from figbench.cli.doctor import doctor

    raise typer.Exit(doctor(backend or (), python or (), device, timeout))


@app.command(epilog=example("setup torch"))
def setup(
    backend: Annotated[str, typer.Argument(metavar="BACKEND", help=f"{BACKENDS}.")],
    device: Device = None,
    wheels: Annotated[
        Wheels | None,
        typer.Option(
            metavar="cpu|cuda12|cuda13",
            case_sensitive=False,
            help="Default: those that suit the device and driver.",
        ),
    ] = None,
    python: Annotated[
        str | None,
        typer.Option(metavar="PATH", help="Use this interpreter of yours, and build nothing."),
    ] = None,
    remove: Annotated[
        bool, typer.Option("--remove", help="Go back to figbench's Python; delete what was built.")
    ] = False,
) -> None:
    """Build a backend its own environment, for later commands."""
    from figbench.cli.setup import setup

    raise typer.Exit(setup(backend, device, wheels, python, remove, DEFAULT_TIMEOUT))


@app.command("list", epilog=example("list"))
def list_() -> None:
    """List the built-in workloads and the backends."""
    from figbench.cli.catalogue import print_catalogue

    print_catalogue()


@app.command(epilog=example("show figtab3 --toml > mine.toml"))
def show(
    workload: Annotated[str, typer.Argument(metavar="NAME|FILE", help=WORKLOADS)],
    batch: Batch = None,
    toml: Annotated[bool, typer.Option("--toml", help="Print its file, to copy and edit.")] = False,
) -> None:
    """Show a workload's layers, shapes, parameters, FLOPs and bytes."""
    from figbench.cli.catalogue import print_source, print_workload

    if toml:
        print_source(workload)
    else:
        print_workload(workload, batch)


@app.command(epilog=example("schema > report.schema.json"))
def schema() -> None:
    """Print the JSON Schema of a report."""
    import json

    from figbench.report.format import json_schema

    print(json.dumps(json_schema(), indent=2))


def main() -> None:
    # By default, a third of the time on many reports goes to looking for cycles among them.
    gc.set_threshold(200_000)
    for stop in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(stop) != signal.SIG_IGN:  # as under nohup
            signal.signal(stop, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="figbench")
    except (FigbenchError, OSError) as error:
        lines = str(error).split("\n")
        print("figbench:", "\n".join(map(printable, lines)), file=sys.stderr)
        sys.exit(error.exit_status if isinstance(error, FigbenchError) else Exit.UNAVAILABLE)
