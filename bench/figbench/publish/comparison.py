"""The outcomes of a comparison as a sheet."""

from collections import Counter
from collections.abc import Iterator, Sequence

from figbench.compare.cells import Cell
from figbench.compare.environments import differences
from figbench.compare.metrics import Metric
from figbench.compare.selection import FIELDS
from figbench.compare.verdict import MUST_RULE_OUT, Floors, Outcome
from figbench.publish import notes
from figbench.publish.entries import ends, letters
from figbench.publish.sheet import Document, Line, Sheet, Value
from figbench.report.words import by_text, figure, percent

LABELS = ("device", "workload", "backend", "mode", "precision", "batch")


def labels(outcome: Outcome) -> dict[str, str]:
    """With both values of a field that differs."""
    cells = outcome.pair.base[:1] + outcome.pair.new[:1]
    found = {name: " -> ".join(dict.fromkeys(map(FIELDS[name], cells))) for name in LABELS}
    purposes = " -> ".join(dict.fromkeys(cell.work.method.purpose or "training" for cell in cells))
    return found | {"workload": found["workload"] + f" {purposes}" * (purposes != "training")}


def reasons(outcomes: Sequence[Outcome]) -> list[str]:
    """Why each that was not compared was not."""
    varying = _varying(outcomes)
    labelled = (
        (" ".join(labels(outcome)[name] for name in varying), outcome.why)
        for outcome in outcomes
        if outcome.why
    )
    return [*by_text(labelled, total=len(outcomes))]


def document(outcomes: Sequence[Outcome], metric: Metric, floors: Floors) -> Document:
    varying = _varying(outcomes)
    shared = ", ".join(f"{n} {text}" for n, text in labels(outcomes[0]).items() if n not in varying)
    columns = [name for name in varying if name != "device"]
    lines = [
        Line(
            [each[name] for name in columns],
            _values(outcome),
            each["device"] * ("device" in varying),
        )
        for outcome in outcomes
        for each in [labels(outcome)]
    ]
    headings = ["BASE", "NEW", "ratio", "verdict", "memory"]
    sheet = Sheet(
        f"NEW against BASE in {metric.unit}: {shared}".rstrip(": "), columns, headings, lines
    )
    return Document([sheet], [*_notes(outcomes, floors)])


def _varying(outcomes: Sequence[Outcome]) -> list[str]:
    rows = [*map(labels, outcomes)]
    return [n for n in LABELS if n == "workload" or len({row[n] for row in rows}) > 1]


def _values(outcome: Outcome) -> list[Value]:
    time, memory, verdict = outcome.time, outcome.memory, outcome.verdict
    if time is None:
        return [*[Value("")] * 3, Value(verdict, strong=True), Value("")]
    bound = ""
    if verdict in ("same", "inconclusive") and time.ratio.high:
        bound = f"at most {time.ratio.high - 1:+.1%}"
    grew = outcome.memory_verdict
    return [
        _side(time.base, outcome.pair.base[0]),
        _side(time.new, outcome.pair.new[0]),
        Value(figure(time.ratio.median), ends(time.ratio)),
        Value(verdict, bound, strong=verdict == "slower"),
        Value(f"{figure(memory.ratio.median)} {grew}".rstrip(), ends(memory.ratio), bool(grew))
        if memory
        else Value("no figure"),
    ]


def _side(value: float, cell: Cell) -> Value:
    return Value(figure(value), f"n={len(cell.repeats)}", marks=letters(cell.flags))


def _notes(outcomes: Sequence[Outcome], floors: Floors) -> Iterator[str]:
    counts = Counter(outcome.verdict for outcome in outcomes)
    tally = [f"{count} {verdict}" for verdict, count in counts.most_common()]
    memory = Counter(outcome.memory_verdict for outcome in outcomes if outcome.memory_verdict)
    tally += [f"memory {verdict} in {count}" for verdict, count in memory.items()]
    yield f"{', '.join(tally)}."
    yield from reasons(outcomes)
    compared = [cell for outcome in outcomes if outcome.time for cell in outcome.pair.cells]
    if compared:
        yield (
            "Ratios are NEW over BASE, with 95% intervals. A change counts if its whole interval "
            f"lies beyond {percent(floors.time)}, or {percent(floors.memory)} for memory."
        )
    if "inconclusive" in counts:
        slowdown = percent(max(MUST_RULE_OUT, floors.time))
        more = "--seeds" if any(cell.result.goal for cell in compared) else "--repeats"
        yield f"inconclusive: a slowdown of {slowdown} cannot be ruled out. Run more {more}."
    yield from notes.flag_marks({flag for cell in compared for flag in cell.flags})
    yield from notes.unfinished(cell for outcome in outcomes for cell in outcome.pair.cells)
    if any(outcome.pair.base and outcome.pair.new for outcome in outcomes):
        changes = differences(outcome.pair for outcome in outcomes)
        yield from [f"Differs: {change}" for change in changes] or ["The environments are alike."]
