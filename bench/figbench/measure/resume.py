"""Whether an interrupted run's repeats may stand beside new ones."""

from typing import Any

import msgspec
from msgspec.structs import replace

from figbench.errors import BadInput
from figbench.measure.cell import Cell, key_of
from figbench.report.format import Report


def require_same_conditions(earlier: Report, now: Report, cells: list[Cell]) -> None:
    if any(result.soak for result in earlier.results):
        raise BadInput("--resume: that report is of a nightly run, which cannot be resumed")
    if earlier.command != now.command:
        raise BadInput(f"--resume: that report is of another command: {earlier.command}")
    _require_same(_circumstances(earlier), _circumstances(now))
    by_key = {cell.key: cell for cell in cells}
    for result in earlier.results:
        if (cell := by_key.get(key_of(result))) is None:
            raise BadInput(f"--resume: {result.workload} has been renamed or resized since")
        if result.status not in ("ok", "wrong_result") and not result.repeats_before_failure:
            continue  # nothing of it is kept, and what it lacked may have been installed since
        _require_same(
            {result.workload: result.digests, result.backend: replace(result.lowering, choices=())},
            {result.workload: cell.subject.digests, result.backend: cell.launcher.lowering(())},
        )


def _circumstances(report: Report) -> dict[str, Any]:
    # Not the host's name, which a restarted container does not keep.
    return {
        "figbench": report.figbench,
        "method": report.method,
        "device": replace(report.device, memory_bytes=0),
        "host": {n: getattr(report.host, n) for n in ("cpu", "usable_cores", "quota_cores")},
    }


def _require_same(then: Any, now: Any, where: tuple[str, ...] = ()) -> None:
    then, now = msgspec.to_builtins(then), msgspec.to_builtins(now)
    if isinstance(then, dict) and isinstance(now, dict):
        for name in then | now:
            _require_same(then.get(name), now.get(name), (*where, name))
    elif then != now:
        raise BadInput(
            f"--resume: {' '.join(where)} was {then} and is now {now}, so the repeats would not be "
            "comparable. Start a new run."
        )
