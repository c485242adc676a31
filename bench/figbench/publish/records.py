"""Tables, comparisons and raw repeats as flat records, with plain numbers."""

from collections.abc import Iterator, Sequence

from figbench.compare.cells import Cell, variants
from figbench.compare.metrics import (
    ENERGY,
    ENERGY_TO_ACCURACY,
    MEMORY_KINDS,
    THROUGHPUT,
    TIME,
    TO_ACCURACY,
    Metric,
)
from figbench.compare.verdict import Outcome
from figbench.publish.comparison import labels
from figbench.publish.entries import Entry
from figbench.publish.formats.spreadsheet import Record
from figbench.publish.grid import Grid, Row
from figbench.publish.notes import why_failed
from figbench.report.format import Interval


def of_grids(grids: Sequence[Grid], only_scores: bool) -> Iterator[Record]:
    for grid in grids:
        for row in grid.rows:
            for workload, entry in (
                () if only_scores else zip(grid.columns, row.entries, strict=True)
            ):
                if entry.status:
                    yield _of_entry(grid, row, workload, entry)
            if grid.scored and row.score.status and (only_scores or len(grid.columns) > 1):
                yield _of_entry(grid, row, f"geometric mean of {len(grid.columns)}", row.score)


def of_outcomes(outcomes: Sequence[Outcome], metric: Metric) -> Iterator[Record]:
    for outcome in outcomes:
        time, memory, pair = outcome.time, outcome.memory, outcome.pair
        yield {
            **labels(outcome),
            "verdict": outcome.verdict,
            "unit": metric.unit,
            "base": time.base if time else None,
            "new": time.new if time else None,
            **_interval("ratio", time.ratio if time else None),
            "base_n": sum(len(cell.repeats) for cell in pair.base),
            "new_n": sum(len(cell.repeats) for cell in pair.new),
            **_interval("memory_ratio", memory.ratio if memory else None),
            "memory_verdict": outcome.memory_verdict,
            "flags": " ".join(sorted({flag for cell in pair.cells for flag in cell.flags})),
            "reason": outcome.why,
        }


def of_repeats(cells: Sequence[Cell]) -> Iterator[Record]:
    """One for each process, and one for each cell that has a failure."""
    variant = variants(cells)
    for cell in cells:
        work = cell.work
        shared: Record = {
            "device": cell.unit.model,
            "uuid": cell.report.device.uuid,
            "workload": work.workload,
            "backend": work.backend,
            "mode": work.mode,
            "precision": work.precision,
            "size": cell.size,
            "batch": work.batch,
            "purpose": work.method.purpose,
            "variant": variant[cell],
            "spec_digest": work.spec,
            "data_digest": work.data,
            "data": cell.result.data.name,
            "generated": cell.result.data.generated,
            "projected": cell.projected,
            "flags": " ".join(cell.flags),
        }
        columns: dict[str, Sequence[str | float | None]] = {
            "started": cell.starts,
            "step_seconds": cell.step_seconds,
            "epoch_seconds": TIME.costs(cell),
            "images_per_second": [1 / seconds for seconds in THROUGHPUT.values(cell)],
            "joules_per_epoch": ENERGY.costs(cell),
            "seconds_to_accuracy": TO_ACCURACY.costs(cell),
            "joules_to_accuracy": ENERGY_TO_ACCURACY.costs(cell),
            **{
                kind: [getattr(each.memory, kind) for each in cell.repeats] for kind in MEMORY_KINDS
            },
        }
        for number, values in enumerate(zip(*columns.values(), strict=True), start=1):
            figures = dict(zip(columns, values, strict=True))
            yield {**shared, "status": "ok", "repeat": number, **figures, "reason": None}
        if cell.failure:
            report, result, _ = cell.failure
            blank = dict.fromkeys(columns) | {"started": report.started}
            yield {
                **shared,
                "status": result.status,
                "repeat": None,
                **blank,
                "reason": result.reason,
            }


def _of_entry(grid: Grid, row: Row, workload: str, entry: Entry) -> Record:
    cell = entry.cells[0] if len(entry.cells) == 1 else None
    return {
        **row.series._asdict(),
        "precision": None if entry.status == "quoted" else grid.precision,
        "size": grid.size.replace(" size", ""),
        "workload": workload,
        "batch": cell.work.batch if cell else None,
        "purpose": cell.work.method.purpose if cell else None,
        "metric": f"{grid.metric.unit} ({grid.kind})" if grid.kind else grid.metric.unit,
        "relative_to": grid.baseline,
        "status": entry.status,
        **_interval("value", entry.shown),
        "n": entry.n or None,
        "standing": entry.standing,
        "flags": " ".join(entry.flags),
        "projected": entry.projected,
        "data": cell.result.data.name if cell else None,
        "generated": any(each.result.data.generated for each in entry.cells),
        "reason": why_failed(cell) if cell and cell.failure else None,
    }


def _interval(name: str, interval: Interval | None) -> Record:
    figures = (interval.median, interval.low, interval.high) if interval else (None,) * 3
    return dict(zip((name, f"{name}_low", f"{name}_high"), figures, strict=True))
