"""What the page says of the circumstances of one figure."""

from collections.abc import Iterator, Sequence

from figbench.compare.cells import Cell
from figbench.report.format import Repeat, Report, Result
from figbench.report.words import counted, figure

_SENSORS = {
    "sm_clock_mhz": "MHz",
    "temperature_celsius": "\N{DEGREE SIGN}C",
    "power_watts": "W",
    "utilization_percent": "% busy",
}


def conditions(cell: Cell, reports: Sequence[Report]) -> dict[str, str]:
    pairs = [(reports[n], reports[n].results[place]) for _, _, (n, place) in cell.sources]
    report, result = pairs[-1]
    results = [result for _, result in pairs]
    repeats = [repeat for each in results for repeat in each.repeats]
    starts = sorted({each.started for each, _ in pairs})
    host = report.host
    found: dict[str, str] = {
        "measured": " to ".join(dict.fromkeys((starts[0], starts[-1]))),
        "runs": str(len(starts)),
        "timed": f"{cell.work.method.window}; an epoch has {result.steps_per_epoch:,} steps",
        "ms a step in each process": ", ".join(figure(1e3 * s) for s in cell.step_seconds[:50]),
        "data": str(result.data),
        "check": _check(result) if cell.repeats else "",
        "measured precision": _precision(result),
        "card": ", ".join(_sensors(repeats)),
        "other programs": _others(repeats),
        "host": f"{host.cpu}, {counted(host.usable_cores, 'core')}, {host.system}",
        "setup": ", ".join(f"{name} {value}" for name, value in cell.setup),
        "choices": ", ".join(result.lowering.choices),
        "figbench": report.figbench,
        "digests": f"spec {cell.work.spec[:12]}, data {cell.work.data[:12]}",
        **{
            str(flag.name): flag.evidence
            for r in results
            for flag in r.flags
            if flag.name in cell.flags
        },
        "failures": "; ".join(dict.fromkeys(_failures(results))),
    }
    return {name: text for name, text in found.items() if text}


def _check(result: Result) -> str:
    if not (result.check and result.check.passed):
        return ""
    return f"agreed with the float64 reference{', with dropout off' * result.check.without_dropout}"


def _precision(result: Result) -> str:
    if not (found := result.measured_precision):
        return ""
    return f"products {found.matrix_product.precision}, convolutions {found.convolution.precision}"


def _sensors(repeats: list[Repeat]) -> Iterator[str]:
    for field, unit in _SENSORS.items():
        ranges = [each for r in repeats if (each := getattr(r.conditions.card, field, None))]
        if ranges:
            low, high = min(each.min for each in ranges), max(each.max for each in ranges)
            yield f"{' to '.join(dict.fromkeys(f'{end:,.0f}' for end in (low, high)))} {unit}"


def _others(repeats: list[Repeat]) -> str:
    busy = [cores for r in repeats if (cores := r.conditions.host.other_busy_cores) is not None]
    return f"at most {max(busy):.2f} cores busy" if busy else ""


def _failures(results: list[Result]) -> Iterator[str]:
    for result in results:
        yield from result.earlier_failures
        if result.reason:
            yield f"{result.status}: {result.reason}"
