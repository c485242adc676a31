"""Write everything that is made from the reports in `results/`.

python -m scripts.publish_results
"""

import re
from pathlib import Path

import msgspec

from figbench.compare import references
from figbench.compare.cells import gather
from figbench.compare.metrics import METRICS, THROUGHPUT
from figbench.publish import tables
from figbench.publish.baseline import Baseline
from figbench.publish.formats import markdown
from figbench.publish.grid import grids
from figbench.publish.quoted import add_quoted
from figbench.publish.sheet import Document
from figbench.report.file import find, read_outline

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "results"
SHIPPED = ROOT / "bench" / "figbench" / "compare" / references.FOLDER.name
HEADLINE = re.compile(r"(?<=<!-- headline -->\n).*(?=<!-- /headline -->)", re.DOTALL)


def generated() -> dict[Path, str]:
    outlines = {path: read_outline(path) for path in find([RESULTS])}
    cells = gather(outlines.values())
    files = {
        SHIPPED / "-".join(path.relative_to(RESULTS).parts): msgspec.json.encode(each).decode()
        + "\n"
        for path, each in outlines.items()
    }

    def add(name: str, options: str, document: Document) -> None:
        command = f"    figbench table results {options} --format markdown"
        files[RESULTS / "tables" / f"{name}.md"] = f"{command}\n\n{markdown.render(document)}"

    for name, metric in METRICS.items():
        if any(map(metric.values, cells)):
            found = grids(cells, metric)
            if name == "time":
                add_quoted(found)
            add(name, f"--metric {name}{' --quoted' * (name == 'time')}", tables.full(found))
    gains = grids(cells, THROUGHPUT, Baseline(["stock"], cells, THROUGHPUT))
    add("gain", "--metric throughput --baseline stock", tables.full(gains))

    headline = tables.summary(
        grids([c for c in cells if c.size == "standard"], THROUGHPUT), brief=True
    )
    readme = (ROOT / "README.md").read_text("utf-8")
    files[ROOT / "README.md"] = HEADLINE.sub(lambda _: markdown.render(headline), readme)
    return files


def main() -> None:
    files = generated()
    for stale in {*SHIPPED.glob("*"), *(RESULTS / "tables").glob("*")} - {*files}:
        stale.unlink()
    for path, text in files.items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, "utf-8")


if __name__ == "__main__":
    main()
