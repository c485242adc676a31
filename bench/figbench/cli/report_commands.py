"""The commands that read reports, and their options. None needs a framework."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from figbench.cli.options import Force, Out, example

commands = typer.Typer()


class Format(StrEnum):
    terminal = "terminal"
    markdown = "markdown"
    csv = "csv"
    latex = "latex"


class Metric(StrEnum):
    time = "time"
    step = "step"
    throughput = "throughput"
    memory = "memory"
    energy = "energy"
    time_to_accuracy = "time-to-accuracy"
    energy_to_accuracy = "energy-to-accuracy"


class Kind(StrEnum):
    bars = "bars"
    scaling = "scaling"
    roofline = "roofline"
    trend = "trend"


class Export(StrEnum):
    pytest_benchmark = "pytest-benchmark"
    github_action_benchmark = "github-action-benchmark"
    junit = "junit"
    prometheus = "prometheus"
    csv = "csv"


METRICS = (
    "time (of an epoch), step, throughput, memory, energy, time-to-accuracy or energy-to-accuracy."
)

Paths = Annotated[list[Path], typer.Argument(metavar="PATH", help="Reports, or folders of them.")]
Only = Annotated[
    list[str] | None,
    typer.Option(
        metavar="[FIELD=]VALUE",
        help="Keep the results of this device, workload, backend, mode, precision, size or batch. "
        "Repeatable.",
    ),
]
Baseline = Annotated[
    list[str] | None,
    typer.Option(
        metavar="[FIELD=]VALUE",
        help="Divide by the results of this device, backend, mode or precision. Repeatable.",
    ),
]
Quoted = Annotated[
    bool, typer.Option("--quoted", help="Add the FigTab tutorial's times from a GTX 950.")
]
TextFormat = Annotated[
    Format | None,
    typer.Option(
        "--format",
        metavar="FORMAT",
        case_sensitive=False,
        help="terminal, markdown, csv or latex. Default: by the suffix of --out, else terminal.",
    ),
]


@commands.command(epilog=example("compare torch.json jax.json --across backend"))
def compare(
    base: Annotated[Path, typer.Argument(metavar="BASE", help="A report, or a folder of them.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The same, to be judged by BASE.")],
    across: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FIELD[=ONE,OTHER]",
            help="What is being compared: backend, mode, precision, batch, spec, data, method, "
            "workload or device. Two values choose each side's results. Repeatable.",
        ),
    ] = None,
    floor: Annotated[
        str, typer.Option(metavar="N%", help="The smallest change in time that counts.")
    ] = "3%",
    memory_floor: Annotated[
        str, typer.Option(metavar="N%", help="The smallest growth of memory that counts.")
    ] = "5%",
    only: Only = None,
    text_format: TextFormat = None,
    out: Out = None,
    force: Force = False,
) -> None:
    """Say whether NEW is slower than BASE, or takes more memory.

    Exit status: 0 no; 1 yes; 2 not comparable; 3 a result is missing or failed; 4 a wrong result;
    5 inconclusive.
    """
    from figbench.cli.compare import compare
    from figbench.cli.destination import Destination

    destination = Destination(out, force, [base, new])
    floors = floor, memory_floor
    raise typer.Exit(compare(base, new, across or (), only or (), floors, text_format, destination))


@commands.command(epilog=example("table results --metric throughput --format markdown"))
def table(
    paths: Paths,
    metric: Annotated[
        Metric | None,
        typer.Option(
            metavar="NAME",
            case_sensitive=False,
            help=f"{METRICS} Default: time, or for reports of `train`, time-to-accuracy.",
        ),
    ] = None,
    baseline: Baseline = None,
    summary: Annotated[
        bool, typer.Option("--summary", help="Only the geometric means, with stock beside tuned.")
    ] = False,
    quoted: Quoted = False,
    only: Only = None,
    text_format: TextFormat = None,
    out: Out = None,
    force: Force = False,
) -> None:
    """Tabulate devices and backends against workloads."""
    from figbench.cli.destination import Destination
    from figbench.cli.table import table

    destination = Destination(out, force, paths)
    table(paths, only or (), metric, baseline or (), summary, quoted, text_format, destination)


@commands.command(epilog=example("plot results --kind roofline --out roofline.svg"))
def plot(
    paths: Paths,
    out: Annotated[Path, typer.Option(metavar="FILE", help="An .svg, .pdf or .png file.")],
    kind: Annotated[
        Kind,
        typer.Option(
            metavar="bars|scaling|roofline|trend",
            case_sensitive=False,
            help="Bars with intervals, a metric against the batch size, the roofline, or a "
            "metric from run to run.",
        ),
    ] = Kind.bars,
    metric: Annotated[
        Metric | None,
        typer.Option(
            metavar="NAME",
            case_sensitive=False,
            help=f"{METRICS} Default: time for bars, throughput for scaling, step for trend.",
        ),
    ] = None,
    baseline: Baseline = None,
    quoted: Quoted = False,
    only: Only = None,
    force: Force = False,
) -> None:
    """Draw a chart."""
    from figbench.cli.charts import plot

    plot(paths, only or (), kind, metric, baseline or (), quoted, out, force)


@commands.command(epilog=example("site results --out public/index.html"))
def site(
    paths: Paths,
    out: Annotated[
        Path, typer.Option(metavar="FILE.html|FOLDER", help="In a folder, it is index.html.")
    ] = Path("figbench-site"),
    title: Annotated[str, typer.Option(metavar="TEXT", help="The heading.")] = "figbench results",
    only: Only = None,
    force: Force = False,
) -> None:
    """Write one web page of results, charts and conditions."""
    from figbench.cli.charts import site

    site(paths, only or (), title, out, force)


@commands.command(epilog=example("export night.json --format junit --out night.xml"))
def export(
    paths: Paths,
    export_format: Annotated[
        Export,
        typer.Option(
            "--format", metavar="FORMAT", case_sensitive=False, help=f"{', '.join(Export)}."
        ),
    ],
    metric: Annotated[
        Metric | None,
        typer.Option(
            metavar="NAME",
            case_sensitive=False,
            help=f"For github-action-benchmark: {METRICS} Default: step.",
        ),
    ] = None,
    only: Only = None,
    out: Out = None,
    force: Force = False,
) -> None:
    """Write results in the format of another tool."""
    from figbench.cli.destination import Destination
    from figbench.cli.export import export

    export(paths, only or (), export_format, metric, Destination(out, force, paths))


@commands.command(epilog=example("validate results"))
def validate(paths: Paths) -> None:
    """Check reports against the schema and their own raw samples."""
    from figbench.cli.report_files import validate

    raise typer.Exit(validate(paths))


@commands.command(epilog=example("anonymize figbench-results --out results/h100"))
def anonymize(
    paths: Paths,
    out: Annotated[
        Path, typer.Option(metavar="FILE.json|FOLDER", help="In a folder, files keep their names.")
    ],
    force: Force = False,
) -> None:
    """Copy reports without host names, paths, serials or UUIDs."""
    from figbench.cli.report_files import anonymize

    anonymize(paths, out, force)
