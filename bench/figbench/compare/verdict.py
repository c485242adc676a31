"""Whether new results are slower or larger than their base, and whether that can be told."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, NamedTuple

from figbench.compare.cells import Cell, variants
from figbench.compare.metrics import MEMORY, STEP, THROUGHPUT, TO_ACCURACY, Metric
from figbench.compare.pairing import Pair
from figbench.errors import BadInput, Exit, gravest
from figbench.report.format import Interval

MUST_RULE_OUT = 0.10

Verdict = Literal[
    "slower", "faster", "same", "inconclusive", "missing", "failed", "wrong_result", "refused"
]
_EXITS: dict[Verdict, Exit] = {
    "slower": Exit.SLOWER,
    "faster": Exit.FINE,
    "same": Exit.FINE,
    "inconclusive": Exit.INCONCLUSIVE,
    "missing": Exit.UNAVAILABLE,
    "failed": Exit.UNAVAILABLE,
    "wrong_result": Exit.WRONG_RESULT,
    "refused": Exit.BAD_INPUT,
}

# A step of another size is other work, so there the time of an image is compared.
_IMAGE = Metric(
    "image", "milliseconds an image", lambda cell: [1e3 * s for s in THROUGHPUT.values(cell)]
)


class Floors(NamedTuple):
    """The smallest changes that matter in practice, as shares."""

    time: float = 0.03
    memory: float = 0.05


class Change(NamedTuple):
    base: float
    new: float
    ratio: Interval
    """New over base."""


@dataclass(frozen=True)
class Outcome:
    pair: Pair
    verdict: Verdict
    why: str = ""
    """If the cells were not compared."""
    time: Change | None = None
    memory: Change | None = None
    memory_verdict: Literal["", "grew", "unclear"] = ""

    @property
    def exit_status(self) -> Exit:
        of_memory = {"grew": Exit.SLOWER, "unclear": Exit.INCONCLUSIVE, "": Exit.FINE}
        return gravest([_EXITS[self.verdict], of_memory[self.memory_verdict]])


def time_metric(across: Collection[str], cells: Collection[Cell]) -> Metric:
    with_goals = [cell.result.goal is not None for cell in cells]
    if all(with_goals):
        return TO_ACCURACY
    if any(with_goals):
        raise BadInput("some reports are of `train` and some of `run`; compare each kind apart")
    return _IMAGE if "batch" in across else STEP


def verdict_on(ratio: Interval, floor: float) -> Verdict:
    if ratio.low is None or ratio.high is None:
        return "inconclusive"
    if ratio.low > 1 + floor:
        return "slower"
    if ratio.high < 1 / (1 + floor):
        return "faster"
    return "inconclusive" if ratio.high >= 1 + max(MUST_RULE_OUT, floor) else "same"


def judge(pair: Pair, floors: Floors, metric: Metric = STEP) -> Outcome:
    if obstacle := _obstacle(pair):
        return Outcome(pair, *obstacle)
    (base,), (new,) = pair.base, pair.new
    time, memory = _change(metric, base, new), _change(MEMORY, base, new)
    if new.result.goal:  # its process also scores, in batches of its own
        memory = None
    if time is None:
        short = " and ".join(s for s, c in (("BASE", base), ("NEW", new)) if not metric.values(c))
        return Outcome(pair, "failed", f"not every seed of {short} reached the accuracy")
    grew = _memory_verdict(memory, new, floors.memory) if memory else ""
    return Outcome(pair, verdict_on(time.ratio, floors.time), "", time, memory, grew)


def _memory_verdict(change: Change, new: Cell, floor: float) -> Literal["", "grew", "unclear"]:
    # The process that compiles can peak far above the rest, and stretch the interval.
    sizes, clearly = MEMORY.values(new), 1 + max(MUST_RULE_OUT, floor)
    all_larger = len(sizes) > 2 and min(sizes) > clearly * change.base
    if all_larger or verdict_on(change.ratio, floor) == "slower":
        return "grew"
    return "unclear" if change.ratio.median > clearly else ""


def _change(metric: Metric, base: Cell, new: Cell) -> Change | None:
    before, after = metric.sample(base), metric.sample(new)
    if before and after and metric.kind(base) == metric.kind(new):
        return Change(before.median, after.median, after.over(before))
    return None


def _obstacle(pair: Pair) -> tuple[Verdict, str] | None:
    sides = {"NEW": pair.new, "BASE": pair.base}
    failures = [
        (side, cell.failure.result)
        for side, cells in sides.items()
        for cell in cells
        if cell.failure
    ]
    reasons = "; ".join(f"{r.status} in {side}: {r.reason}" for side, r in failures)
    if any(result.status == "wrong_result" for _, result in failures):
        return "wrong_result", reasons
    if pair.unnamed:
        values = (f"{name} is {a} in BASE and {b} in NEW" for name, (a, b) in pair.unnamed.items())
        options = " ".join(f"--across {name}" for name in pair.unnamed)
        return "refused", f"{'; '.join(values)}. If that is what you are comparing, pass {options}"
    if failures:
        return "failed", reasons
    for side, cells in sides.items():
        if not cells:
            return "missing", f"missing from {side}"
        if len(cells) > 1:
            setups = " and ".join(f"({each})" for each in variants(cells[:2]).values())
            return "refused", f"the reports of {side} differ: {setups}. Give those of one setup"
    return None
