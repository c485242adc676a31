"""What differs between the circumstances of paired cells."""

from collections import defaultdict
from collections.abc import Iterable

from figbench.compare.cells import Cell
from figbench.compare.pairing import Pair


def differences(pairs: Iterable[Pair]) -> list[str]:
    found: dict[str, None] = {}
    for pair in pairs:
        if pair.base and pair.new:
            base, new = _environment(pair.base), _environment(pair.new)
            for name in base | new:
                if (before := base.get(name)) != (after := new.get(name)):
                    found[f"{name}: {_listed(before)} -> {_listed(after)}"] = None
    return list(found)


def _environment(cells: list[Cell]) -> dict[str, set[str]]:
    values = defaultdict(set)
    for cell in cells:
        for report, result, _ in cell.sources:
            described = {
                "device": cell.unit.model,
                "UUID": report.device.uuid,
                "CUDA": ".".join(map(str, report.device.cuda_version or ())),
                "host": report.host.name,
                "host memory": f"{report.host.memory_bytes / 2**30:.0f} GiB",
                "system": report.host.system,
                "figbench": report.figbench,
                "seed": str(result.seed),
                **dict(cell.setup),
                "choices": " ".join(result.lowering.choices),
            }
            for name, value in described.items():
                if value:
                    values[name].add(value)
    return values


def _listed(values: set[str] | None) -> str:
    first, *others = sorted(values or ["none"])
    return f"{first} and {len(others)} more" if len(others) > 2 else " or ".join([first, *others])
