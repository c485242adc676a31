"""A run's tables of results."""

from collections.abc import Collection
from statistics import median

from figbench.cli.notes import print_notes
from figbench.cli.text import LABELS, device_text, print_table
from figbench.report import summary
from figbench.report.format import Report, Result
from figbench.report.words import figure, span

Row = dict[str, str]

CARD_MEMORY = {
    "allocator MiB": "allocator_peak_bytes",
    "process MiB": "process_peak_bytes",
    "device MiB": "device_delta_bytes",
}
CPU_MEMORY = {"resident MiB": "process_peak_bytes"}
CARD_SENSORS = {
    "MHz": "sm_clock_mhz",
    "C": "temperature_celsius",
    "W": "power_watts",
    "busy %": "utilization_percent",
}
SETTINGS = ("backend", "mode", "precision", "batch", "status", "repeats")
TEXT_COLUMNS = ("workload", "backend", "mode", "precision", "status", "flags")


def print_results(report: Report) -> None:
    on_card = report.device.uuid is not None
    speeds = [_speed(result, {} if on_card else CPU_MEMORY) for result in report.results]
    # A setting that every row shares goes above the tables, which then fit a terminal.
    values = {name: {row[name] for row in speeds if name in row} for name in SETTINGS}
    shared = {name: found.pop() for name, found in values.items() if len(found) == 1}
    data = report.results[0].data
    pictures = "generated pictures" if data.generated else data
    print(f"\n{report.results[0].task.capitalize()} on {device_text(report.device)}, on {pictures}")
    print(", ".join(f"{name} {value}" for name, value in shared.items()), end="\n\n")

    measured = [result for result in report.results if result.status == "ok"]
    for rows in (speeds, [_card(result) for result in measured if on_card], _gains(measured)):
        if rows:
            _print_rows(rows, without=shared)
    print_notes(report)


def _print_rows(rows: list[Row], without: Collection[str]) -> None:
    columns = [n for n in max(rows, key=len) if n not in without and any(r.get(n) for r in rows)]
    print_table(columns, ([row.get(name, "") for name in columns] for row in rows), TEXT_COLUMNS)
    print()


def _labels(result: Result) -> Row:
    return {name: str(getattr(result, name)) for name in LABELS}


def _speed(result: Result, memory: dict[str, str]) -> Row:
    row = _labels(result) | {"status": result.status}
    step, epoch, images = result.step_seconds, result.epoch_seconds, result.images_per_second
    if step is None or epoch is None or images is None:
        return row
    slow = summary.of_all([repeat.slow_step_seconds for repeat in result.repeats])
    return row | {
        "repeats": str(len(result.repeats)),
        "step ms" if result.task == "training" else "latency ms": figure(step.median * 1e3),
        "95% interval": span(step.low, step.high, scale=1e3),
        "p99 ms": figure(slow.median * 1e3) if slow else "",
        "epoch s": ("~" if epoch.projected else "") + figure(epoch.median),
        "images/s": figure(images.median),
        "roofline": f"{result.roofline.share:.1%}" if result.roofline else "",
        **_memory(result, memory),
        "flags": ", ".join(flag.name for flag in result.flags),
    }


def _card(result: Result) -> Row:
    row = _labels(result) | _memory(result, CARD_MEMORY)
    for heading, field in {"J/epoch": "joules_per_epoch", "images/J": "images_per_joule"}.items():
        energy = getattr(result.energy, field)
        row[heading] = figure(energy.median) if energy else "-"
    if result.epoch_seconds and result.epoch_seconds.projected and row["J/epoch"] != "-":
        row["J/epoch"] = "~" + row["J/epoch"]
    for heading, field in CARD_SENSORS.items():
        ranges = [getattr(repeat.conditions.card, field) for repeat in result.repeats]
        row[heading] = f"{median(each.median for each in ranges):,.0f}" if all(ranges) else "-"
    return row


def _gains(measured: list[Result]) -> list[Row]:
    pairs: dict[tuple[tuple[str, str], ...], dict[str, list[float]]] = {}
    for result in measured:
        labels = tuple(item for item in _labels(result).items() if item[0] != "mode")
        pairs.setdefault(labels, {})[result.mode] = summary.values(result.repeats)
    return [
        dict(labels)
        | {
            "stock ms": figure(median(modes["stock"]) * 1e3),
            "tuned ms": figure(median(modes["tuned"]) * 1e3),
            "gain": f"{(gain := summary.ratio(modes['stock'], modes['tuned'])).median:.2f}x",
            "95% interval": span(gain.low, gain.high),
        }
        for labels, modes in pairs.items()
        if len(modes) == 2
    ]


def _memory(result: Result, fields: dict[str, str]) -> Row:
    sizes = {heading: getattr(result.memory, field) for heading, field in fields.items()}
    return {name: "-" if size is None else f"{size / 2**20:,.0f}" for name, size in sizes.items()}
