"""The times that the FigTab tutorial gives, as a row that nobody can take for a measurement."""

from collections.abc import Sequence

from figbench.compare.metrics import TIME
from figbench.errors import BadInput
from figbench.publish.entries import Entry
from figbench.publish.grid import Grid, Row, Series
from figbench.report.format import Interval
from figbench.spec.load import load

EPOCH_SECONDS = {"figtab1": 35.0, "figtab2": 81.0, "figtab3": 20.5}
NOTE = (
    "quoted: from Samy Zafrany's FigTab tutorial (GTX 950, Keras 1.2 on Theano), not measured or "
    "checked by figbench. Those epochs include validation, and figbench's do not."
)


def add_quoted(grids: Sequence[Grid]) -> None:
    if any(grid.metric is not TIME or grid.baseline for grid in grids):
        raise BadInput("--quoted has only seconds an epoch; use --metric time, and no --baseline")
    workloads = [load(name) for name in EPOCH_SECONDS]
    quotes = {(each.digest, each.batch): EPOCH_SECONDS[each.name] for each in workloads}
    added = False
    for grid in grids:
        columns = zip(*(row.entries for row in grid.rows), strict=True)
        works = [next(cell.work for entry in column for cell in entry.cells) for column in columns]
        seconds = [
            None if work.method.purpose == "inference" else quotes.get((work.spec, work.batch))
            for work in works
        ]
        if any(seconds):
            entries = [
                Entry((), "quoted", shown=Interval(each, None, None)) if each else Entry((), "")
                for each in seconds
            ]
            grid.rows.append(
                Row(Series("GTX 950", "keras 1.2", "quoted", ""), entries, Entry((), ""))
            )
            added = True
    if not added:
        raise BadInput(f"--quoted: the reports have none of {', '.join(EPOCH_SECONDS)} at batch 32")
