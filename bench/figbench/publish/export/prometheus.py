"""A file for the node exporter's textfile collector."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily

from figbench.compare.cells import Cell, interrupted, variants
from figbench.compare.metrics import ENERGY, MEMORY, THROUGHPUT, TIME, memory_field
from figbench.errors import BadInput
from figbench.publish.entries import FLAGS
from figbench.report import summary
from figbench.report.words import printable

_HELP = {
    "ok": "1 if every run of this result passed its check and finished.",
    "run_complete": "0 if a run on this device was interrupted.",
    "run_start_time_seconds": "When the newest run of this result began, in Unix time.",
    "repeats": "The number of processes behind the figures.",
    "projected": "1 if figures for an epoch are projected from its first steps.",
    "flag": "1 if the result has this flag.",
    "step_seconds": "The median time of a training step.",
    "step_low_seconds": "The low end of its 95% interval.",
    "step_high_seconds": "The high end of its 95% interval.",
    "epoch_seconds": "The median time of an epoch.",
    "images_per_second": "The median throughput.",
    "epoch_joules": "The card's median energy for an epoch.",
    "allocator_peak_bytes": "The median peak of the framework's allocator on a card.",
    "process_peak_bytes": "The median peak of resident memory on a CPU.",
}


class _Collector:
    def __init__(self, cells: Sequence[Cell]) -> None:
        self._cells = cells

    def collect(self) -> list[GaugeMetricFamily]:
        gauges = {name: GaugeMetricFamily(f"figbench_{name}", text) for name, text in _HELP.items()}
        variant = variants(self._cells)
        unfinished = {device for device, _ in interrupted(self._cells)}
        for cell in {cell.unit: cell for cell in self._cells}.values():
            gauge = gauges["run_complete"]
            gauge.add_sample(gauge.name, _device(cell), cell.device not in unfinished)
        for cell in self._cells:
            fields = ("workload", "backend", "mode", "precision", "batch")
            labels = _device(cell) | {n: printable(str(getattr(cell.work, n))) for n in fields}
            labels |= {"variant": printable(variant[cell])} if variant[cell] else {}
            for name, value in _values(cell):
                gauges[name].add_sample(gauges[name].name, labels, value)
            for flag in FLAGS if cell.repeats else ():
                gauges["flag"].add_sample(
                    "figbench_flag", labels | {"flag": flag}, flag in cell.flags
                )
        return [gauge for gauge in gauges.values() if gauge.samples]


def render(cells: Sequence[Cell]) -> str:
    registry = CollectorRegistry()
    registry.register(_Collector(cells))
    return generate_latest(registry).decode()


def _device(cell: Cell) -> dict[str, str]:
    return {"device": printable(cell.unit.model), "uuid": printable(cell.report.device.uuid or "")}


def _values(cell: Cell) -> Iterator[tuple[str, float]]:
    yield "ok", not cell.failure
    try:
        yield "run_start_time_seconds", datetime.fromisoformat(cell.report.started).timestamp()
    except ValueError:
        raise BadInput(f"a report's start is not a time: {cell.report.started!r}") from None
    if not cell.repeats:
        return
    step = summary.interval(cell.step_seconds)
    yield from {"repeats": len(cell.repeats), "projected": cell.projected}.items()
    yield "step_seconds", step.median
    if step.low and step.high:
        yield from {"step_low_seconds": step.low, "step_high_seconds": step.high}.items()
    for name, metric, scale in (
        ("epoch_seconds", TIME, 1),
        ("images_per_second", THROUGHPUT, 1),
        ("epoch_joules", ENERGY, 1),
        (memory_field(cell), MEMORY, 2**20),
    ):
        if sample := metric.sample(cell):
            yield name, sample.median * scale
