"""A run's table of results."""

from figbench.cli.text import device_text, figure, print_table
from figbench.report.format import Report, Result

CARD_MEMORY = {
    "allocator MiB": "allocator_peak_bytes",
    "process MiB": "process_peak_bytes",
    "device MiB": "device_delta_bytes",
}
CPU_MEMORY = {"resident MiB": "process_peak_bytes"}
TEXT_COLUMNS = ("workload", "backend", "precision", "status")
SETTINGS = ("backend", "precision", "batch", "repeats")


def print_results(report: Report) -> None:
    memory = CARD_MEMORY if report.device.uuid else CPU_MEMORY
    rows = [_row(result, memory) for result in report.results]
    columns = [*max(rows, key=len)]
    # A setting that every row shares goes above the table, which then fits a terminal.
    values = {name: {row[name] for row in rows if name in row} for name in SETTINGS}
    shared = {name: found.pop() for name, found in values.items() if len(found) == 1}
    columns = [name for name in columns if name not in shared]
    print(f"\nTuned training on {device_text(report.device)}, on generated pictures")
    print(", ".join(f"{name} {value}" for name, value in shared.items()), end="\n\n")
    cells = ([row.get(name, "") for name in columns] for row in rows)
    print_table(columns, cells, left=sum(name in TEXT_COLUMNS for name in columns))
    print()
    _print_notes(report)


def _row(result: Result, memory: dict[str, str]) -> dict[str, str]:
    row = {name: str(getattr(result, name)) for name in (*TEXT_COLUMNS, "batch")}
    step, epoch, images = result.step_seconds, result.epoch_seconds, result.images_per_second
    if step is None or epoch is None or images is None:
        return row
    row |= {"repeats": str(len(result.repeats)), "step ms": figure(step.median * 1e3)}
    if step.low and step.high:
        row["95% interval"] = f"{figure(step.low * 1e3)} to {figure(step.high * 1e3)}"
    row["epoch s"] = ("~" if epoch.projected else "") + figure(epoch.median)
    row["images/s"] = figure(images.median)
    for heading, field in memory.items():
        size = getattr(result.memory, field)
        row[heading] = "-" if size is None else f"{size / 2**20:,.0f}"
    return row


def _print_notes(report: Report) -> None:
    if any(result.status == "ok" for result in report.results):
        print("ok means that every repeat agreed with the float64 reference.")
    if any(result.epoch_seconds and result.epoch_seconds.projected for result in report.results):
        print("~ projected from the first steps of each epoch; --epochs N times whole ones.")
    cells_by_reason: dict[str, list[str]] = {}
    for result in report.results:
        if result.reason:
            cell = f"{result.workload} {result.backend} {result.precision}"
            cells_by_reason.setdefault(result.reason, []).append(cell)
    for reason, cells in cells_by_reason.items():
        print(f"{', '.join(cells)}: {reason}")
    if not report.complete:
        print("The run was interrupted, so results or repeats are missing.")
