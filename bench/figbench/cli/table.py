"""`figbench table`."""

from collections.abc import Sequence
from pathlib import Path

from figbench.cli.destination import Destination
from figbench.cli.reading import read_cells
from figbench.compare.cells import Cell
from figbench.compare.metrics import METRICS, TIME, TO_ACCURACY
from figbench.errors import BadInput
from figbench.publish import records, tables
from figbench.publish.baseline import Baseline
from figbench.publish.grid import Grid, grids
from figbench.publish.quoted import add_quoted


def table(
    paths: Sequence[Path],
    only: Sequence[str],
    metric: str | None,
    baseline: Sequence[str],
    summary: bool,
    quoted: bool,
    text_format: str | None,
    destination: Destination,
) -> None:
    if summary and quoted:
        raise BadInput("the --quoted times are of three workloads, so they have no --summary")
    found = laid_out(read_cells(paths, only), metric, baseline, quoted)
    destination.show(
        text_format,
        lambda: tables.summary(found) if summary else tables.full(found),
        lambda: records.of_grids(found, only_scores=summary),
    )


def laid_out(
    cells: list[Cell], name: str | None, baseline: Sequence[str], quoted: bool
) -> list[Grid]:
    metric = METRICS[name] if name else TO_ACCURACY if all(c.result.goal for c in cells) else TIME
    found = grids(cells, metric, Baseline(baseline, cells, metric) if baseline else None)
    if quoted:
        add_quoted(found)
    return found
