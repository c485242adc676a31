"""What must stand beside published figures, lest they mislead."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from figbench.backend.interface import WIDENED_BF16
from figbench.compare.cells import MACHINE, Cell, interrupted
from figbench.compare.verdict import Floors
from figbench.publish import quoted
from figbench.publish.entries import FLAGS, Entry, letters
from figbench.report.anonymize import scrubbed
from figbench.report.words import by_text, percent


def legend(
    entries: Sequence[Entry], relative: bool = False, where: str = "column"
) -> Iterator[str]:
    """Of the marks that these entries have."""
    standings, statuses = {e.standing for e in entries}, {e.status for e in entries}
    kind = "A ratio of medians" if relative else "The median"
    yield f"{kind} over n processes, with its 95% interval; one process gives no interval."
    if "best" in standings:
        yield f"* the best in its {where}."
    if "tie" in standings:
        rival = "with the baseline" if relative else f"for the best in its {where}"
        within = percent(Floors().time)
        yield f"= tied {rival}: the ratio is within {within} of 1, or its interval includes 1."
    if any(entry.projected for entry in entries):
        yield "~ projected from the first steps of each epoch."
    yield from flag_marks({flag for entry in entries for flag in entry.flags})
    if "no figure" in statuses:
        yield "no figure: it ran, but this was not measured; the report says why."
    if "no baseline" in statuses:
        yield "no baseline: none has a figure and is otherwise alike, as in precision and batch."
    if "not reached" in statuses:
        yield "not reached: at least one seed ended below the accuracy."
    if "quoted" in statuses:
        yield quoted.NOTE


def flag_marks(flags: Collection[str]) -> list[str]:
    return [f"{letters([flag])} {flag}: {text}." for flag, text in FLAGS.items() if flag in flags]


def unfinished(cells: Iterable[Cell]) -> list[str]:
    return [
        f"The run of {start} on {device} did not finish." for device, start in interrupted(cells)
    ]


def _data(cells: Sequence[Cell]) -> Iterator[str]:
    tasks = {cell.result.task for cell in cells}
    if "inference" in tasks:
        yield "A step of inference takes a batch from the host to its logits on the host."
    timed = "training only," if tasks == {"training"} else "measured"
    if cells and all(cell.result.data.generated for cell in cells):
        yield f"{timed.capitalize()} on generated pictures."
        return
    origins = {(cell.work.workload, cell.work.data): cell.result.data for cell in cells}
    sets = Counter(workload for workload, _ in origins)
    labelled = (
        (name + f" (data {digest[:8]})" * (sets[name] > 1), f"{timed} on {origin}.")
        for (name, digest), origin in origins.items()
    )
    yield from by_text(labelled, len(origins))


def caveats(cells: Sequence[Cell]) -> Iterator[str]:
    yield from _data(cells)
    if any(WIDENED_BF16 in cell.result.lowering.choices for cell in cells):
        yield "On a CPU, XLA rounds to bf16 but multiplies in float32."
    yield from unfinished(cells)
    devices = len({cell.unit for cell in cells}) > 1
    failures = (
        (f"{cell.device}, {cell.label}" if devices else cell.label, why_failed(cell))
        for cell in cells
        if cell.failure
    )
    yield from by_text(failures, total=len(cells))


def why_failed(cell: Cell) -> str:
    assert cell.failure
    report, result, _ = cell.failure
    return f"{result.status}: {scrubbed(result.reason or '', report.host.name)}"


def software(cells: Iterable[Cell]) -> Iterator[str]:
    """Each backend's versions, and each card's driver and host. Devices that agree share a line."""
    lines: dict[str, dict[tuple[str, str], None]] = defaultdict(dict)
    for cell in {(c.unit, c.work.backend, c.setup): c for c in cells}.values():
        lowering = cell.result.lowering
        versions = ", ".join(f"{name} {version}" for name, version in lowering.libraries.items())
        text = f"{cell.work.backend} ran on {versions}, with lowering {lowering.revision}."
        lines[cell.work.backend][cell.device, text] = None
        machine = [f"{n} {v}" for n, v in cell.setup if n in MACHINE]
        machine.append(f"timed by method {cell.report.method}.")
        lines[""][cell.device, "; ".join(machine)] = None
    for _, labelled in sorted(lines.items()):
        total = len({device for device, _ in labelled})
        if total == 1:
            yield from (f"{device}: {text}" for device, text in labelled)
        else:
            yield from by_text(labelled, total, "All devices")
