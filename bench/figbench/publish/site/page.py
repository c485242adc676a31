"""Filling the page's template."""

import base64
import hashlib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import jinja2
from matplotlib.figure import Figure

from figbench.compare.cells import Cell, variants
from figbench.compare.metrics import METRICS, STEP, THROUGHPUT
from figbench.compare.selection import FIELDS
from figbench.errors import BadInput
from figbench.publish import notes, tables
from figbench.publish.entries import entry_of
from figbench.publish.grid import grids
from figbench.publish.plots import roofline, scaling, trend
from figbench.publish.plots.canvas import rendered
from figbench.publish.site.conditions import conditions
from figbench.report import command
from figbench.report.format import Report
from figbench.report.words import printable

FOLDER = Path(__file__).parent


def render(cells: Sequence[Cell], reports: Sequence[Report], title: str) -> str:
    """The cells were gathered from these reports."""
    metrics = [each for each in METRICS.values() if any(map(each.values, cells))]
    charts = {metric.name: grids(cells, metric) for metric in metrics}
    commands = [command.for_each_result(report) for report in reports]
    variant = variants(cells)
    results = [
        {
            "cell": cell,
            "variant": variant[cell],
            "entries": [entry_of(cell, metric) for metric in metrics],
            "conditions": conditions(cell, reports),
            "command": commands[cell.sources[-1].place[0]][cell.sources[-1].place[1]],
        }
        for cell in cells
    ]
    entries = [entry for each in charts.values() for grid in each for entry in grid.entries]
    style, script = ((FOLDER / name).read_text("utf-8") for name in ("page.css", "page.js"))
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(FOLDER),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    return environment.get_template("page.html").render(
        title=title,
        style=style,
        script=script,
        policy=f"default-src 'none'; img-src data:; style-src {_source(style)}; "
        f"script-src {_source(script)}",
        fields=FIELDS,
        choices={name: [*dict.fromkeys(map(field, cells))] for name, field in FIELDS.items()},
        summaries=tables.summary(grids(cells, THROUGHPUT)).sheets,
        metrics=metrics,
        charts=charts,
        results=results,
        plots={
            "Trends": _plot(partial(trend.draw, cells, STEP)),
            "Batch scaling": _plot(partial(scaling.draw, cells, THROUGHPUT)),
            "Roofline": _plot(partial(roofline.draw, cells, reports)),
        },
        notes=[*notes.legend(entries, where="chart or column"), *notes.caveats(cells)],
        software=[*notes.software(cells)],
    )


def _source(text: str) -> str:
    """Lets the browser run this text and no other."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _plot(draw: Callable[[], Figure]) -> dict[str, str]:
    try:
        return {"svg": base64.b64encode(rendered(draw, "svg")).decode()}
    except BadInput as reason:
        return {"why_not": str(reason)}
