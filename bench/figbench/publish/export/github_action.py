"""The custom JSON of github-action-benchmark. One metric a file, so one direction."""

import json
from collections.abc import Sequence

from figbench.compare.cells import Cell
from figbench.compare.metrics import Metric
from figbench.publish.entries import entry_of
from figbench.publish.export.names import names


def render(cells: Sequence[Cell], metric: Metric) -> str:
    name, benchmarks = names(cells, with_device=True), []
    for cell in cells:
        if (entry := entry_of(cell, metric)).shown:
            remarks = [f"n={entry.n}", *entry.flags, *["projected"] * entry.projected]
            data = cell.result.data
            remarks += ["generated pictures" if data.generated else str(data), metric.kind(cell)]
            benchmarks.append(
                {
                    "name": name[cell],
                    "unit": metric.unit,
                    "value": entry.shown.median,
                    **({"range": entry.ends} if entry.ends else {}),
                    "extra": ", ".join(filter(None, remarks)),
                }
            )
    return json.dumps(benchmarks, indent=2) + "\n"
