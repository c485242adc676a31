"""A run's table of results."""

from figbench.cli.text import device_text, figure, print_table
from figbench.report.format import Report, Result

COLUMNS = (
    "workload",
    "backend",
    "precision",
    "status",
    "batch",
    "n",
    "step ms",
    "95% interval",
    "epoch s",
    "images/s",
)
CARD_MEMORY = {
    "allocator MiB": "allocator_peak_bytes",
    "process MiB": "process_peak_bytes",
    "device MiB": "device_delta_bytes",
}
CPU_MEMORY = {"resident MiB": "process_peak_bytes"}


def print_results(report: Report) -> None:
    memory = CARD_MEMORY if report.device.uuid else CPU_MEMORY
    print(f"\nTuned training on {device_text(report.device)}, on generated pictures\n")
    rows = [_row(result, list(memory.values())) for result in report.results]
    print_table((*COLUMNS, *memory), rows, left=4)
    print()
    if any(result.status == "ok" for result in report.results):
        print("ok: all n processes agreed with the float64 reference.")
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


def _row(result: Result, memory_fields: list[str]) -> list[str]:
    row = [result.workload, result.backend, result.precision, result.status, str(result.batch)]
    step, epoch, images = result.step_seconds, result.epoch_seconds, result.images_per_second
    if step is None or epoch is None or images is None:
        return row
    sizes = [getattr(result.memory, field) for field in memory_fields]
    return [
        *row,
        str(len(result.repeats)),
        figure(step.median * 1e3),
        f"{figure(step.low * 1e3)} to {figure(step.high * 1e3)}" if step.low and step.high else "-",
        ("~" if epoch.projected else "") + figure(epoch.median),
        figure(images.median),
        *("-" if size is None else f"{size / 2**20:,.0f}" for size in sizes),
    ]
