"""Cells laid out as devices, backends and modes against workloads."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, get_args

from figbench.backend.interface import Precision
from figbench.compare.cells import Cell, Setup, workload_order
from figbench.compare.metrics import Metric
from figbench.publish.baseline import Baseline
from figbench.publish.entries import Entry, entry_of, rank, relative, score_of
from figbench.report.words import telling_apart


class Series(NamedTuple):
    """A row's name. `variant` tells it from the same thing under other software or settings."""

    device: str
    backend: str
    mode: str
    variant: str


@dataclass
class Row:
    series: Series
    entries: list[Entry]
    score: Entry


@dataclass
class Grid:
    """Of one precision and size, so that everything in a column is the same work."""

    metric: Metric
    precision: str
    size: str
    kind: str
    baseline: str | None
    columns: list[str]
    rows: list[Row]
    scored: bool
    """False if a workload has several columns, which would weigh it twice."""

    @property
    def title(self) -> str:
        what = self.metric.unit[0].upper() + self.metric.unit[1:]
        what += f" ({self.kind})" if self.kind else ""
        what += f", relative to {self.baseline}" if self.baseline else ""
        better = "higher" if self.metric.is_rate else "lower"
        return f"{what}: {self.precision}, {self.size}; {better} is better"

    @property
    def entries(self) -> list[Entry]:
        return [entry for row in self.rows for entry in row.entries]


class _Column(NamedTuple):
    order: tuple[int, str]
    batch: int
    spec: str
    data: str
    window: str


def grids(cells: Sequence[Cell], metric: Metric, baseline: Baseline | None = None) -> list[Grid]:
    series = series_of(cells)
    blocks = defaultdict(list)
    for cell in cells:
        batch = 0 if cell.result.size else cell.work.batch
        apart = metric.kind(cell), cell.work.method._replace(cut_to=0)
        blocks[cell.work.precision, cell.size, batch, apart].append(cell)

    def order(key: tuple[Precision, str, int, object]) -> tuple[object, ...]:
        return get_args(Precision).index(key[0]), key[2], key[1] != "standard", key[3]

    found = [_grid(blocks[key], series, metric, baseline) for key in sorted(blocks, key=order)]
    several_methods = len({cell.work.method.revision for cell in cells}) > 1
    for grid, key in zip(found, sorted(blocks, key=order), strict=True):
        method = blocks[key][0].work.method
        grid.size += f", method {method.revision}" * several_methods
        grid.size += f", {method.purpose}" * bool(method.purpose)
        grid.size += f" on {method.validation[:8]}" * bool(method.validation)
    return found


def series_of(cells: Sequence[Cell]) -> dict[Cell, Series]:
    """Variables differ between the modes by design, so they tell apart only rows of one mode."""
    by_software = _variants(cells, lambda c: (c.unit, c.work.backend), of_variables=False)
    by_variables = _variants(
        cells, lambda c: (c.unit, c.work.backend, c.work.mode, by_software[c]), of_variables=True
    )
    return {
        cell: Series(
            cell.device,
            cell.work.backend,
            cell.work.mode,
            ", ".join(filter(None, (by_software[cell], by_variables[cell]))),
        )
        for cell in cells
    }


def _variants(
    cells: Sequence[Cell], alike: Callable[[Cell], object], of_variables: bool
) -> dict[Cell, str]:
    groups: dict[object, dict[Setup, list[Cell]]] = defaultdict(dict)
    for cell in cells:
        variables = cell.result.lowering.environment
        part = tuple([each for each in cell.setup if (each[0] in variables) == of_variables])
        groups[alike(cell)].setdefault(part, []).append(cell)
    found: dict[Cell, str] = {}
    for setups in groups.values():
        for variant, group in zip(
            telling_apart([*map(dict, setups)]), setups.values(), strict=True
        ):
            found |= dict.fromkeys(group, variant)
    return found


def _grid(
    cells: list[Cell], series: dict[Cell, Series], metric: Metric, baseline: Baseline | None
) -> Grid:
    columns = _columns(cells, series)
    keys = sorted({*columns.values()})
    by_row: dict[Series, dict[_Column, Cell]] = defaultdict(dict)
    for cell in cells:
        by_row[series[cell]][columns[cell]] = cell
    rows = []
    for name in sorted(by_row):
        entries = [entry_of(by_row[name].get(key), metric) for key in keys]
        rows.append(Row(name, entries, score_of(entries, metric)))
    if baseline:
        _divide(rows, metric, baseline)
    else:
        for column in zip(*([*row.entries, row.score] for row in rows), strict=True):
            rank(column, metric)
    first = cells[0]
    return Grid(
        metric,
        first.work.precision,
        f"{first.size} size" if first.result.size else f"batch {first.work.batch}",
        metric.kind(first),
        baseline.name if baseline else None,
        _headings(keys),
        rows,
        scored=len({key.order for key in keys}) == len(keys),
    )


def _columns(cells: list[Cell], series: dict[Cell, Series]) -> dict[Cell, _Column]:
    """Cut and whole epochs share a column, unless one row has both."""
    columns = {
        cell: _Column(workload_order(w.workload), w.batch, w.spec, w.data, "")
        for cell in cells
        for w in [cell.work]
    }
    counts = Counter((series[cell], column) for cell, column in columns.items())
    split = {column for (_, column), count in counts.items() if count > 1}
    return {
        cell: column._replace(window=cell.work.method.window) if column in split else column
        for cell, column in columns.items()
    }


def _headings(keys: list[_Column]) -> list[str]:
    by_name = defaultdict(list)
    for key in keys:
        by_name[key.order[1]].append(
            {
                "batch": str(key.batch),
                "spec": key.spec[:8],
                "data": key.data[:8],
                "over": key.window,
            }
        )
    return [
        f"{name} ({variant})" if variant else name
        for name, descriptions in by_name.items()
        for variant in telling_apart(descriptions)
    ]


def _divide(rows: list[Row], metric: Metric, baseline: Baseline) -> None:
    entries: dict[Cell | None, Entry] = {}
    scores: dict[tuple[Cell | None, ...], Entry] = {}
    for row in rows:
        cells = tuple(baseline.of(entry.cells[0]) if entry.cells else None for entry in row.entries)
        entries |= {cell: entry_of(cell, metric) for cell in cells if cell not in entries}
        below = [entries[cell] for cell in cells]
        if cells not in scores:
            scores[cells] = score_of(below, metric)
        row.entries = [*map(relative, row.entries, below)]
        row.score = relative(row.score, scores[cells])
