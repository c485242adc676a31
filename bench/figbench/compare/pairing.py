"""Which cell of one set of reports is held against which of another."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product

from figbench.compare.cells import Cell, Work, workload_order
from figbench.compare.selection import FIELDS, resolve, selected
from figbench.errors import BadInput, unknown

ACROSS = ("device", *Work._fields)
LABELS = ("batch", "backend", "mode", "precision")
# These change how many steps make a CPU's window, so they excuse a different count.
_RESIZING = {"workload", "batch", "spec", "data"}


@dataclass
class Pair:
    """A side has no cell if it is missing, and several if its reports differ in their setup."""

    base: list[Cell] = field(default_factory=list)
    new: list[Cell] = field(default_factory=list)
    unnamed: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The fields that differ without the user having named them, with both values."""

    @property
    def cells(self) -> list[Cell]:
        return self.base + self.new


def sides(
    terms: Sequence[str], base: list[Cell], new: list[Cell]
) -> tuple[set[str], list[Cell], list[Cell]]:
    """The fields that `--across` names, and each side cut down to any value that it gives."""
    named = set()
    for term in terms:
        name, has_values, values = term.partition("=")
        name = name.lower()
        if name not in (*ACROSS, "size"):
            raise BadInput(f"--across: {unknown('field', name, (*ACROSS, 'size'))}")
        named.add("batch" if name == "size" else name)
        if has_values:
            if name not in FIELDS or len(both := values.split(",")) != 2:
                raise BadInput(f"--across {term}: expected a field, or such as backend=torch,jax")
            base, new = (
                selected(resolve("--across", [f"{name}={value.strip()}"], cells), cells)
                for value, cells in zip(both, (base, new), strict=True)
            )
    return named | ({"spec", "data"} if "workload" in named else set()), base, new


def pair(base: Sequence[Cell], new: Sequence[Cell], across: Collection[str]) -> list[Pair]:
    """With one device a side, the two are compared. With more, each is held against itself."""
    several = any(len({cell.unit for cell in side}) > 1 for side in (base, new))
    by_device = several and "device" not in across
    families: dict[tuple[object, ...], dict[object, Pair]] = defaultdict(lambda: defaultdict(Pair))
    for side, cells in (("base", base), ("new", new)):
        for cell in cells:
            device = cell.unit if by_device else ()
            workload = () if "workload" in across else workload_order(cell.work.workload)
            found = families[device, workload][tuple(_fields(cell, across).values())]
            getattr(found, side).append(cell)
            _require_one_value(getattr(found, side), side, across)
    return [
        found for _, each in sorted(families.items()) for found in _joined([*each.values()], across)
    ]


def _fields(cell: Cell, across: Collection[str]) -> dict[str, object]:
    fields: dict[str, object] = cell.work._asdict()
    if not _RESIZING.isdisjoint(across):
        fields["method"] = cell.work.method._replace(cut_to=cell.projected)
    return {name: value for name, value in fields.items() if name not in across}


def value_text(cell: Cell, name: str) -> str:
    work = cell.work
    if name == "method":
        return f"{work.method.window} (revision {work.method.revision})"
    return FIELDS[name](cell) if name in FIELDS else str(getattr(work, name))


def _require_one_value(cells: list[Cell], side: str, across: Collection[str]) -> None:
    for name in sorted(across):
        first, last = value_text(cells[0], name), value_text(cells[-1], name)
        if first != last and name in FIELDS:
            raise BadInput(
                f"{side.upper()} has more than one {name}: {first} and {last}. Say which is on "
                f"each side, as in --across {name}=ONE,OTHER"
            )


def _joined(pairs: list[Pair], across: Collection[str]) -> Iterator[Pair]:
    """One workload's pairs. Lone cells that look meant for each other are joined, to be refused."""
    lone_base, lone_new = [p for p in pairs if not p.new], [p for p in pairs if not p.base]
    some_match = len(lone_base) + len(lone_new) < len(pairs)
    guesses = [
        (_differences(one.base[0], other.new[0], across), one, other)
        for one, other in product(lone_base[:200], lone_new[:200])
    ]
    for unnamed, one, other in sorted(guesses, key=lambda guess: _distance(guess[0])):
        if not one.new and other.new and not (some_match and _distance(unnamed)[0]):
            one.new, one.unnamed, other.new = other.new, unnamed, []
    for each in pairs:
        if each.base and each.new and each.base[0].unit.is_slice != each.new[0].unit.is_slice:
            raise BadInput(
                f"BASE is of {each.base[0].device} and NEW of {each.new[0].device}. A MIG slice "
                "is never compared with a whole device."
            )
        if each.cells:
            yield each


def _differences(base: Cell, new: Cell, across: Collection[str]) -> dict[str, tuple[str, str]]:
    def unequal(excused: Collection[str]) -> list[str]:
        others = _fields(new, excused)
        return [name for name, value in _fields(base, excused).items() if value != others[name]]

    resized = [name for name in unequal(across) if name in _RESIZING]
    names = resized + unequal([*across, *resized])
    return {name: (value_text(base, name), value_text(new, name)) for name in names}


def _distance(unnamed: Collection[str]) -> tuple[int, int]:
    return sum(name in LABELS for name in unnamed), len(unnamed)
