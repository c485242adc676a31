"""A figure as it is published: one cell's, or the geometric mean of several."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import geometric_mean
from typing import Literal

from msgspec.structs import replace

from figbench.compare.cells import Cell
from figbench.compare.metrics import Metric
from figbench.compare.verdict import Floors
from figbench.report.flags import NOISY_ABOVE
from figbench.report.format import Interval
from figbench.report.summary import Sample
from figbench.report.words import figure, span

Standing = Literal["", "best", "tie", "baseline"]

FLAGS = {
    "throttled": "the device was held below its speed",
    "shared": "other work ran beside it",
    "host-bound": "the card mostly waited for the host",
    "drifting": "the speed had not settled",
    "noisy": f"the time is uncertain by over {NOISY_ABOVE:.0%}",
    "failed-once": "another attempt failed",
}
_TIE_WITHIN = 1 + Floors().time


@dataclass
class Entry:
    cells: Sequence[Cell]
    status: str
    """ "ok", "quoted", or why there is no figure."""
    sample: Sample | None = None
    shown: Interval | None = None
    projected: bool = False
    flags: Sequence[str] = ()
    standing: Standing = ""

    @property
    def n(self) -> int:
        return self.sample.n if self.sample else 0

    @property
    def text(self) -> str:
        return f"{'~' * self.projected}{figure(self.shown.median)}" if self.shown else self.status

    @property
    def marks(self) -> str:
        """`notes.legend` explains them."""
        return {"best": "*", "tie": "="}.get(self.standing, "") + letters(self.flags)

    @property
    def ends(self) -> str:
        return ends(self.shown) if self.shown else ""


def letters(flags: Collection[str]) -> str:
    return "".join([flag[0].upper() for flag in FLAGS if flag in flags])


def ends(interval: Interval) -> str:
    return span(interval.low, interval.high, "\N{EN DASH}")


def entry_of(cell: Cell | None, metric: Metric) -> Entry:
    if cell is None:
        return Entry((), "not run")
    if not (sample := metric.sample(cell)):
        missed = any(each.attempt and not each.attempt.reached for each in cell.repeats)
        why = "not reached" if missed and metric.name.endswith("accuracy") else "no figure"
        return Entry([cell], why if cell.repeats else cell.status)
    projected = cell.projected and metric.per_epoch
    return Entry([cell], "ok", sample, sample.interval(), projected, cell.flags)


def score_of(entries: Sequence[Entry], metric: Metric) -> Entry:
    """The geometric mean of the medians.

    Its interval is over rounds, each with one process of every workload, since a slow spell of the
    machine moves a round's processes together and they must not count as independent.
    """
    if not all(entry.sample for entry in entries):
        return Entry((), "incomplete")
    cells = [cell for entry in entries for cell in entry.cells]
    count = min(entry.n for entry in entries)
    by_workload = [_in_rounds(metric.values(cell), count) for cell in cells]
    rounds = [*map(geometric_mean, zip(*by_workload, strict=True))]
    middle = geometric_mean([entry.sample.median for entry in entries if entry.sample])
    sample = replace(metric.shown(Sample.of(rounds)), median=middle)
    flags = sorted({flag for entry in entries for flag in entry.flags})
    projected = any(entry.projected for entry in entries)
    return Entry(cells, "ok", sample, _reaching(sample.interval()), projected, flags)


def relative(entry: Entry, baseline: Entry) -> Entry:
    """It takes on the baseline's marks, since the ratio is no better than either side."""
    if not entry.sample:
        return entry
    if not baseline.sample:
        return Entry(entry.cells, "no baseline")
    standing: Standing = "baseline"
    ratio = Interval(1.0, None, None)
    if list(entry.cells) != list(baseline.cells):
        ratio = entry.sample.over(baseline.sample)
        standing = "tie" if tied(ratio) else ""
    flags = sorted({*entry.flags, *baseline.flags})
    shown = _reaching(ratio) if len(entry.cells) > 1 else ratio
    projected = entry.projected or baseline.projected
    return Entry(entry.cells, "ok", entry.sample, shown, projected, flags, standing)


def rank(entries: Sequence[Entry], metric: Metric) -> None:
    """Mark the best, or all that tie for it. One process is too few to win or to lose."""
    rivals = [(entry, entry.sample) for entry in entries if entry.sample]
    if sum(sample.n > 1 for _, sample in rivals) < 2:
        return
    best = (max if metric.is_rate else min)((sample for _, sample in rivals), key=_median)
    if best.n == 1:
        return
    leaders = [entry for entry, sample in rivals if tied(sample.over(best))]
    for entry in leaders:
        entry.standing = "tie" if len(leaders) > 1 else "best"


def tied(ratio: Interval) -> bool:
    if ratio.low is None or ratio.high is None:
        return False
    return ratio.low <= 1 <= ratio.high or 1 / _TIE_WITHIN <= ratio.median <= _TIE_WITHIN


def _median(sample: Sample) -> float:
    return sample.median


def _in_rounds(values: list[float], count: int) -> list[float]:
    """A workload that has more processes than others gives several to a round."""
    if len(values) == count:
        return values
    edges = [number * len(values) // count for number in range(count + 1)]
    return [geometric_mean(values[start:end]) for start, end in pairwise(edges)]


def _reaching(interval: Interval) -> Interval:
    """A score is not the centre of its rounds, so their interval can fall just short of it."""
    middle, low, high = interval.median, interval.low, interval.high
    return Interval(middle, low and min(low, middle), high and max(high, middle))
