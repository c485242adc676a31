"""Whether a report agrees with itself. Reading it has already held it to the schema."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

import msgspec

from figbench.errors import BadInput
from figbench.report.derived import derived
from figbench.report.format import Report, Result
from figbench.report.words import timestamp
from figbench.spec.workload import Workload

# SciPy's t quantile differs a little between its versions.
_TOLERANCE = 1e-6
_PROSE = ("evidence", "advice", "reason", "missing")


def faults(report: Report) -> Iterator[str]:
    if not report.results:
        yield "it has no results"
    try:
        timestamp(report.started)
    except BadInput as error:
        yield str(error)
    workloads = {(workload.name, workload.batch): workload for workload in report.workloads}
    labels = [
        f"{each.workload} batch {each.batch} {each.backend} {each.mode} {each.precision}"
        + " soak" * each.soak
        for each in report.results
    ]
    for label, count in Counter(labels).items():
        if count > 1:
            yield f"{label}: it is there {count} times"
    for label, result in zip(labels, report.results, strict=True):
        found = [*_in_status(result), *_in_repeats(result)]
        if workload := workloads.get((result.workload, result.batch)):
            found = found or [*_in_figures(result, workload, report)]
        else:
            found.append("its workload is not among the report's workloads")
        yield from (f"{label}: {fault}" for fault in found)


def _in_status(result: Result) -> Iterator[str]:
    check = result.check
    if result.status != "ok":
        if result.repeats:
            yield f"it is {result.status}, but has repeats"
        if not result.reason:
            yield f"it is {result.status}, but has no reason"
    elif not result.repeats:
        yield "it is ok, but has no repeats"
    elif not (check and len(check.findings) == len(result.repeats) and all(check.findings)):
        yield "it is ok, but not every repeat was checked"
    elif not (check.passed and all(each.passed for found in check.findings for each in found)):
        yield "it is ok, but its check failed"


def _in_repeats(result: Result) -> Iterator[str]:
    if result.timed_steps > result.steps_per_epoch:
        yield "timed_steps is more than steps_per_epoch"
    for number, repeat in enumerate(result.repeats, start=1):
        window, card = repeat.conditions, repeat.conditions.card
        if len(repeat.losses) != len(repeat.step_seconds):
            yield f"repeat {number} has not one loss for each timed epoch"
        timed = sum(repeat.step_seconds) * result.timed_steps
        watched = window.window_seconds * window.timed_share
        if not math.isclose(min(timed, window.window_seconds), watched, rel_tol=_TOLERANCE):
            yield f"repeat {number}'s steps add up to {timed:.7g} s, but it timed {watched:.7g} s"
        goal, attempt = result.goal, repeat.attempt
        if goal and not (
            attempt and attempt.reached == (max(attempt.accuracies, default=0) >= goal.accuracy)
        ):
            yield f"repeat {number}'s accuracies do not bear out whether it reached the goal"
        if card and card.energy_joules is None and "energy_joules" not in card.missing:
            yield f"repeat {number} has neither energy_joules nor a reason"


def _in_figures(result: Result, workload: Workload, report: Report) -> Iterator[str]:
    if result.digests.spec != workload.digest:
        yield "digests.spec is not that of its workload"
    if result.size == "large" and result.batch != workload.large_batch:
        yield "its size is large, but its batch is not the workload's large_batch"
    if result.data.count != workload.data.train:
        yield "data.count is not that of its workload"
    how = (result.mode, result.precision, result.timed_steps, report.ceilings, result.task)
    for name, value in derived(result.repeats, workload, *how).items():
        stored = getattr(result, name)
        if name == "flags":
            stored, value = (" and ".join(flag.name for flag in each) for each in (stored, value))
        yield from _unequal(name, msgspec.to_builtins(stored), msgspec.to_builtins(value))


def _unequal(name: str, stored: Any, derived: Any) -> Iterator[str]:
    if isinstance(stored, dict) and isinstance(derived, dict):
        for field in derived:
            if field not in _PROSE:
                yield from _unequal(f"{name}.{field}", stored[field], derived[field])
    elif isinstance(stored, float) and isinstance(derived, float):
        if not math.isclose(stored, derived, rel_tol=_TOLERANCE, abs_tol=1e-15):
            yield f"{name} is {stored:.7g}, but should be {derived:.7g}"
    elif stored != derived:
        yield f"{name} is {stored or 'empty'}, but should be {derived or 'empty'}"
