"""`figbench export`."""

from collections.abc import Sequence
from pathlib import Path

from figbench.cli.destination import Destination
from figbench.cli.reading import read_cells
from figbench.cli.text import say
from figbench.compare.metrics import METRICS
from figbench.errors import BadInput
from figbench.publish import notes, records
from figbench.publish.export import github_action, junit, prometheus, pytest_benchmark
from figbench.publish.formats import spreadsheet
from figbench.report.words import printable


def export(
    paths: Sequence[Path],
    only: Sequence[str],
    export_format: str,
    metric_name: str | None,
    destination: Destination,
) -> None:
    if metric_name and export_format != "github-action-benchmark":
        raise BadInput("--metric goes with --format github-action-benchmark")
    cells, metric = read_cells(paths, only), METRICS[metric_name or "step"]
    renderers = {
        "pytest-benchmark": lambda: pytest_benchmark.render(cells),
        "github-action-benchmark": lambda: github_action.render(cells, metric),
        "junit": lambda: junit.render(cells),
        "prometheus": lambda: prometheus.render(cells),
        "csv": lambda: spreadsheet.render(records.of_repeats(cells)),
    }
    destination.write(renderers[export_format]().encode())
    # These two formats have no place for a failure.
    for cell in cells if export_format.endswith("benchmark") else ():
        if not metric.values(cell):
            why = "it has no such figure" if cell.repeats else notes.why_failed(cell)
            say(printable(f"Left out {cell.label} on {cell.device}: {why}"))
