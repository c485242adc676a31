"""`figbench plot` and `figbench site`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from figbench.cli.destination import Destination
from figbench.cli.reading import chosen, read_cells
from figbench.cli.table import laid_out
from figbench.compare.metrics import METRICS
from figbench.errors import BadInput
from figbench.publish.plots import bars, roofline, scaling, trend
from figbench.publish.plots.canvas import picture_format, rendered
from figbench.publish.site import page
from figbench.report.anonymize import anonymized
from figbench.report.file import find, read
from figbench.report.outline import outline_of


def plot(
    paths: Sequence[Path],
    only: Sequence[str],
    kind: str,
    metric: str | None,
    baseline: Sequence[str],
    quoted: bool,
    out: Path,
    force: bool,
) -> None:
    file_format = picture_format(out)
    if kind != "bars" and (baseline or quoted):
        raise BadInput("--baseline and --quoted go with --kind bars")
    if kind == "roofline" and metric:
        raise BadInput("the roofline has no --metric")
    destination = Destination(out, force, paths)
    if kind == "roofline":
        reports = [*map(read, find(paths))]
        draw = partial(roofline.draw, chosen(map(outline_of, reports), only), reports)
    elif kind == "trend":
        draw = partial(trend.draw, read_cells(paths, only), METRICS[metric or "step"])
    elif kind == "scaling":
        draw = partial(scaling.draw, read_cells(paths, only), METRICS[metric or "throughput"])
    else:
        grids = laid_out(read_cells(paths, only), metric, baseline, quoted)
        draw = partial(bars.draw, grids)
    destination.write(rendered(draw, file_format))


def site(paths: Sequence[Path], only: Sequence[str], title: str, out: Path, force: bool) -> None:
    is_file = out.suffix.lower() in (".html", ".htm") or out.is_file()
    destination = Destination(out if is_file else out / "index.html", force, paths)
    reports = [anonymized(read(path)) for path in find(paths)]
    destination.write(page.render(chosen(map(outline_of, reports), only), reports, title).encode())
