"""How a run stands against the results that figbench ships for its model of device."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from figbench.compare.cells import gather, unit_of
from figbench.compare.pairing import Pair
from figbench.compare.verdict import Floors, judge
from figbench.report.file import find, read_outline
from figbench.report.outline import Outline
from figbench.report.words import counted, figure

FOLDER = Path(__file__).parent / "shipped"
"""Outlines of the reports in `results/`, written by `scripts/publish_results.py`."""


def standing(report: Outline) -> Iterator[str]:
    unit, cells = unit_of(report), [cell for cell in gather([report]) if cell.repeats]
    if not cells:
        return
    shipped = [
        cell
        for cell in gather(map(read_outline, find([FOLDER])))
        if (cell.unit.model, cell.unit.is_slice) == (unit.model, unit.is_slice)
    ]
    if not shipped:
        yield f"figbench has no reference results for {unit.model}."
        return
    oldest_first = sorted(shipped, key=lambda cell: cell.report.started)
    references = {cell.work: cell for cell in oldest_first if not cell.failure}
    outcomes = [
        judge(Pair([references[cell.work]], [cell]), Floors())
        for cell in cells
        if cell.work in references
    ]
    if not outcomes:
        yield f"figbench has no reference results for {unit.model} with these options."
        return
    counts = [f"{n} {verdict}" for verdict, n in Counter(o.verdict for o in outcomes).most_common()]
    if without := len(cells) - len(outcomes):
        counts.append(f"{counted(without, 'result')} without a reference")
    ratios = sorted(each.time.ratio.median for each in outcomes if each.time)
    spread = " to ".join(dict.fromkeys(map(figure, (ratios[0], ratios[-1]))))
    yield (
        f"Against figbench's reference for {unit.model}: {', '.join(counts)}. "
        f"A step took {spread} times as long."
    )
    for outcome in outcomes:
        (reference,), (cell,) = outcome.pair.base, outcome.pair.new
        if outcome.time and outcome.verdict in ("slower", "faster"):
            own = dict(cell.setup)
            unlike = ", ".join(
                f"{n} {value}" for n, value in reference.setup if own.get(n) != value
            )
            yield (
                f"  {cell.label}: {outcome.verdict}, at {figure(outcome.time.new)} ms against "
                f"{figure(outcome.time.base)}{f', which was with {unlike}' * bool(unlike)}"
            )
