"""Finding, for any cell, the one that a relative table divides it by."""

from collections import defaultdict
from collections.abc import Sequence

from figbench.compare.cells import Cell, variants
from figbench.compare.metrics import Metric
from figbench.compare.selection import resolve, selected
from figbench.errors import BadInput

_FIELDS = ("device", "backend", "mode", "precision")


class Baseline:
    """A cell's baseline has the named values, and is otherwise like the cell."""

    def __init__(self, terms: Sequence[str], cells: Sequence[Cell], metric: Metric) -> None:
        selection = resolve("--baseline", terms, cells)
        for field, values in selection.items():
            if field not in _FIELDS:
                raise BadInput(f"--baseline: expected a {', '.join(_FIELDS)}, not a {field}")
            if len(values) > 1:
                first, second, *_ = sorted(values)
                raise BadInput(f"--baseline: expected one {field}, but {first} and {second} match")
        self.name = " ".join(min(selection[field]) for field in _FIELDS if field in selection)
        self._named, self._metric = set(selection), metric
        self._candidates: dict[object, list[Cell]] = defaultdict(list)
        for cell in selected(selection, cells):
            for key in self._keys(cell):
                self._candidates[key].append(cell)
        if not self._candidates:
            raise BadInput(f"--baseline: there is no result for {self.name}")

    def of(self, cell: Cell) -> Cell | None:
        found = [self._candidates.get(key, []) for key in self._keys(cell)]
        if only := next((each for each in found if len(each) == 1), None):
            return only[0]
        if not found[0]:
            return None
        setups = " and ".join(f"({each})" for each in variants(found[0][:2]).values())
        raise BadInput(
            f"--baseline: {found[0][0].label} was measured in several ways: {setups}. "
            "Give the reports of one."
        )

    def _keys(self, cell: Cell) -> list[object]:
        """From the least likeness that will do to the closest, which decides among several."""
        fields = {"device": cell.unit, **cell.work._asdict(), "method": cell.work.method.revision}
        rest = tuple(value for name, value in fields.items() if name not in self._named)
        loose = (
            rest,
            self._metric.kind(cell),
            cell.work.method.purpose,
            cell.work.method.validation,
        )
        libraries = tuple(cell.result.lowering.libraries.items())
        return [
            loose,
            (loose, cell.work.method),
            (loose, cell.work.method, libraries),
            (loose, cell.work.method, libraries, cell.setup),
        ]
