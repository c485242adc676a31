"""The JSON of pytest-benchmark. A round is a process, and its time is that of one step."""

import json
import statistics
from collections.abc import Sequence
from typing import Any

import msgspec

from figbench.compare.cells import Cell
from figbench.publish.export.names import names
from figbench.report.words import printable


def render(cells: Sequence[Cell]) -> str:
    name = names(cells, with_device=len({cell.unit for cell in cells}) > 1)
    hosts = {cell.report.host for cell in cells}

    def joined(field: str) -> str:
        return ", ".join(sorted({getattr(host, field) for host in hosts}))

    document = {
        "machine_info": {
            "node": joined("name"),
            "system": joined("system"),
            "python_version": joined("python"),
            "cpu": {"brand_raw": joined("cpu")},
            "devices": sorted({cell.device for cell in cells}),
        },
        "commit_info": {},
        "benchmarks": [_benchmark(cell, name[cell]) for cell in cells if cell.repeats],
        "datetime": max(cell.report.started for cell in cells),
    }
    return json.dumps(document, indent=2) + "\n"


def _benchmark(cell: Cell, name: str) -> dict[str, Any]:
    work = cell.work
    fields = ("workload", "batch", "backend", "mode", "precision")
    return {
        # The tool divides by a group's best, so a group holds only the same work.
        "group": f"{printable(work.workload)} batch {work.batch} {work.precision} {work.spec[:8]}"
        + f" {work.method.purpose}".rstrip(),
        "name": name,
        "fullname": f"figbench::{name}",
        "params": {field: getattr(work, field) for field in fields},
        "param": f"{work.backend}-{work.mode}",
        "extra_info": {
            "device": cell.device,
            "flags": cell.flags,
            "digests": msgspec.to_builtins(cell.result.digests),
            "data": cell.result.data.name,
            "generated": cell.result.data.generated,
            **dict(cell.setup),
        },
        "options": {},
        "stats": _stats(cell.step_seconds) | {"iterations": cell.result.timed_steps},
    }


def _stats(seconds: list[float]) -> dict[str, Any]:
    mean, several = statistics.fmean(seconds), len(seconds) > 1
    deviation = statistics.stdev(seconds) if several else 0.0
    q1, median, q3 = statistics.quantiles(seconds, method="inclusive") if several else seconds * 3
    beyond_deviation = sum(abs(each - mean) > deviation for each in seconds)
    beyond_fences = sum(max(q1 - each, each - q3) > 1.5 * (q3 - q1) for each in seconds)
    return {
        "min": min(seconds),
        "max": max(seconds),
        "mean": mean,
        "stddev": deviation,
        "rounds": len(seconds),
        "median": median,
        "iqr": q3 - q1,
        "q1": q1,
        "q3": q3,
        "outliers": f"{beyond_deviation};{beyond_fences}",
        "ops": 1 / mean,
        "total": sum(seconds),
        "data": seconds,
    }
