"""The races as Markdown tables. For saved ones: python -m tests.speed.summary FILE.json"""

import json
import sys
from pathlib import Path
from statistics import geometric_mean, median

HEADS = (
    "| case | ms a step | best rival, ms | ratio | to the tutorial's | roofline | MiB | rival's |"
)


def tables(races):
    groups = {}
    for race in races:
        groups.setdefault((race["backend"], race["set"]), []).append(race)
    return "\n".join(_table(*title, races) for title, races in sorted(groups.items()))


def _table(backend, cases, races):
    lines, ratios = [f"**{backend}**, {cases}", "", HEADS, "|---" + "|--:" * 7 + "|"], []
    for race in races:
        rivals = {style: 1e3 * median(times) for style, times in race["step_seconds"].items()}
        ours, peaks, share = rivals.pop("figbench"), race["peak_bytes"], race["roofline_share"]
        best, tutorial = min(rivals, key=rivals.get), next(iter(rivals))
        ratios.append((rivals[best] / ours, rivals[tutorial] / ours))
        cells = (
            race["case"],
            f"{ours:.3g}",
            f"{best} {rivals[best]:.4g}",
            *(f"{ratio:.2f}x" for ratio in ratios[-1]),
            f"{share:.0%}" if share else "",
            *(f"{peaks[style] / 2**20:,.0f}" for style in ("figbench", best)),
        )
        lines.append(f"| {' | '.join(cells)} |")
    means = (f"{geometric_mean(column):.2f}x" for column in zip(*ratios, strict=True))
    return "\n".join([*lines, f"| geometric mean | | | {' | '.join(means)} | | | |", ""])


if __name__ == "__main__":
    saved = json.loads(Path(sys.argv[1]).read_text())
    print(tables(each["extra_info"] for each in saved["benchmarks"]))
