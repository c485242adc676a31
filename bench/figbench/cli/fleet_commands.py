"""`figbench nightly` and `figbench fleet`, and their options."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from figbench.cli import options
from figbench.cli.options import MOST, example
from figbench.defaults import DEFAULT_TIMEOUT

commands = typer.Typer()
fleet = typer.Typer(
    help="Read and manage a history of nightly runs.",
    epilog=example("fleet status /shared/figbench"),
    no_args_is_help=True,
)
commands.add_typer(fleet, name="fleet")

EXITS = (
    "Exit status: 0 fine; 1 slower or degraded; 3 missing, stale or failed; 4 a wrong result; "
    "5 inconclusive."
)
CARD = "A UUID or its start, or a host's name."


class Format(StrEnum):
    terminal = "terminal"
    junit = "junit"
    prometheus = "prometheus"


History = Annotated[Path, typer.Argument(metavar="FOLDER", help="The history.")]
Note = Annotated[str, typer.Option(metavar="TEXT", help="Why, for whoever reads the history.")]
StatusFormat = Annotated[
    Format | None,
    typer.Option(
        "--format",
        metavar="|".join(Format),
        case_sensitive=False,
        help="Default: by the suffix of --out (.xml or .prom), else terminal.",
    ),
]
BY_SUFFIX = {".xml": "junit", ".prom": "prometheus"}


def _read_config(context: typer.Context, path: Path | None) -> Path | None:
    if path:
        from figbench.cli.config import defaults_from

        context.default_map = defaults_from(path, context)
    return path


@commands.command(epilog=example("nightly --history /shared/figbench", after=EXITS))
def nightly(
    context: typer.Context,
    history: Annotated[
        Path, typer.Option(metavar="FOLDER", help="Where all hosts keep their nights.")
    ],
    config: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.toml",
            is_eager=True,
            callback=_read_config,
            help="Any of these options, as keys. The command line overrides it.",
        ),
    ] = None,
    device: Annotated[
        list[str] | None,
        typer.Option(
            metavar="all|cpu|cuda:N|UUID",
            help="Repeatable. Default: every card, or the CPU on a host that never had one.",
        ),
    ] = None,
    soak: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS",
            min=0,
            max=MOST,
            help="Of full load, with repeated checks. Default: 30 on a card, 0 on a CPU.",
        ),
    ] = None,
    parallel: Annotated[bool, typer.Option("--parallel", help="Load all cards at once.")] = False,
    backend: options.Backends = None,
    workload: options.Workloads = None,
    data: options.Data = None,
    mode: options.Modes = None,
    precision: options.Precisions = None,
    size: options.Sizes = None,
    batch: options.Batches = None,
    epochs: options.Epochs = None,
    steps: options.Steps = None,
    repeats: options.Repeats = None,
    until: options.Until = None,
    budget: options.Budget = None,
    seed: options.Seed = 0,
    timeout: options.Timeout = DEFAULT_TIMEOUT,
    python: options.Pythons = None,
) -> None:
    """Judge this host's cards by their own past and their peers.

    By default it runs three workloads on one backend: torch or jax if installed.
    """
    from figbench.cli.nightly import nightly
    from figbench.cli.request import RunOptions

    asked = RunOptions.of(context.params | {"preset": "nightly"})
    raise typer.Exit(nightly(history, device or (), asked, soak, parallel, config))


@fleet.command(epilog=example("fleet status /shared/figbench", after=EXITS))
def status(
    history: History,
    inventory: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="The expected cards' UUIDs. Default: every card ever seen and not retired.",
        ),
    ] = None,
    stale_after: Annotated[
        int, typer.Option(metavar="HOURS", min=1, max=MOST, help="The age of a missed night.")
    ] = 26,
    every_card: Annotated[
        bool, typer.Option("--all", help="Give healthy cards a line each too.")
    ] = False,
    status_format: StatusFormat = None,
    out: options.Out = None,
    force: options.Force = False,
) -> None:
    """Say which cards are in trouble, why, and since when."""
    from figbench.cli.destination import Destination
    from figbench.cli.fleet import show_status

    destination = Destination(out, force, inputs=())
    chosen = destination.format(status_format, BY_SUFFIX)
    raise typer.Exit(show_status(history, inventory, stale_after, every_card, chosen, destination))


@fleet.command(epilog=example("fleet accept /shared/figbench --note 'driver 590'"))
def accept(
    history: History,
    cards: Annotated[
        list[str] | None,
        typer.Argument(metavar="CARD", help=f"{CARD} Default: those that changed or are learning."),
    ] = None,
    nights: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=1,
            help="Take the last N nights, of every card unless some are named. Default: up to 5 "
            "since a change, and otherwise 14.",
        ),
    ] = None,
    note: Note = "",
) -> None:
    """Make the cards' last nights their baseline."""
    from figbench.cli.fleet import accept

    raise typer.Exit(accept(history, cards or (), nights, note))


@fleet.command(epilog=example("fleet retire /shared/figbench GPU-5f3a --note returned"))
def retire(
    history: History,
    cards: Annotated[list[str], typer.Argument(metavar="CARD", help=CARD)],
    note: Note = "",
) -> None:
    """Stop expecting cards, until they run again."""
    from figbench.cli.fleet import retire

    retire(history, cards, note)


@fleet.command(epilog=example("fleet evidence /shared/figbench GPU-5f3a --out card.zip"))
def evidence(
    history: History,
    card: Annotated[str, typer.Argument(metavar="CARD", help="A UUID or its start.")],
    out: Annotated[Path, typer.Option(metavar="FILE.zip", help="The file to write.")],
    force: options.Force = False,
) -> None:
    """Pack one card's verdict, readings and reports for its vendor."""
    from figbench.cli.destination import Destination
    from figbench.cli.fleet import pack_evidence

    pack_evidence(history, card, Destination(out, force, inputs=()))


@fleet.command(epilog=example("fleet submit /shared/figbench -- --parallel", after=EXITS))
def submit(
    context: typer.Context,
    history: History,
    nightly_options: Annotated[
        list[str] | None,
        typer.Argument(metavar="-- OPTION", help="For `figbench nightly` on each node."),
    ] = None,
    partition: Annotated[str | None, typer.Option(metavar="NAME", help="Default: all.")] = None,
    nodes: Annotated[
        str | None,
        typer.Option(metavar="LIST", help="Such as gpu[01-08]. Default: all that have a card."),
    ] = None,
    minutes: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Each job's time limit. Default: 10, and 10 a card."),
    ] = None,
    queue_minutes: Annotated[
        float,
        typer.Option(metavar="N", min=0, help="Cancel a job that has not started by then."),
    ] = 240,
    sbatch: Annotated[
        list[str] | None,
        typer.Option(metavar="OPTION", help="As in --sbatch=--account=ops. Repeatable."),
    ] = None,
    status_format: StatusFormat = None,
    out: options.Out = None,
    force: options.Force = False,
) -> None:
    """Run a night on every Slurm node, wait, and show the status."""
    from figbench.cli.destination import Destination
    from figbench.cli.submit import submit

    arguments = [*(nightly_options or ()), f"--history={history.absolute()}", "--device=all"]
    # A mistake in them is to be found now, and not on every node.
    root = context.find_root()
    root.command.get_command(root, "nightly").make_context("nightly", [*arguments], root)  # type: ignore[attr-defined]
    destination = Destination(out, force, inputs=())
    chosen = destination.format(status_format, BY_SUFFIX)
    limits = minutes, queue_minutes
    raise typer.Exit(
        submit(history, arguments, partition, nodes, limits, sbatch or (), chosen, destination)
    )
