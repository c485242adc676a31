"""A file for the node exporter's textfile collector."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily

from figbench.compare.cells import Cell, interrupted, variants
from figbench.compare.metrics import ENERGY, MEMORY, THROUGHPUT, TIME, memory_field
from figbench.publish.entries import FLAGS
from figbench.report import summary
from figbench.report.words import printable, timestamp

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


Gauge = tuple[str, dict[str, str], float]
"""A name without its prefix, labels, and a value."""


@dataclass(eq=False)
class _Collector:
    families: list[GaugeMetricFamily]

    def collect(self) -> list[GaugeMetricFamily]:
        return self.families


def render(cells: Sequence[Cell]) -> str:
    return document(_HELP, _gauges(cells))


def document(helps: Mapping[str, str], gauges: Iterable[Gauge]) -> str:
    families = {name: GaugeMetricFamily(f"figbench_{name}", text) for name, text in helps.items()}
    for name, labels, value in gauges:
        texts = {label: printable(text) for label, text in labels.items() if text}
        families[name].add_sample(families[name].name, texts, value)
    registry = CollectorRegistry()
    registry.register(_Collector([family for family in families.values() if family.samples]))
    return generate_latest(registry).decode()


def _gauges(cells: Sequence[Cell]) -> Iterator[Gauge]:
    variant, unfinished = variants(cells), {device for device, _ in interrupted(cells)}
    for cell in {cell.unit: cell for cell in cells}.values():
        yield "run_complete", _device(cell), cell.device not in unfinished
    for cell in cells:
        fields = ("workload", "backend", "mode", "precision", "batch")
        labels = _device(cell) | {name: str(getattr(cell.work, name)) for name in fields}
        labels["variant"] = variant[cell]
        yield from ((name, labels, value) for name, value in _values(cell))
        for flag in FLAGS if cell.repeats else ():
            yield "flag", labels | {"flag": flag}, flag in cell.flags


def _device(cell: Cell) -> dict[str, str]:
    return {"device": cell.unit.model, "uuid": cell.report.device.uuid or ""}


def _values(cell: Cell) -> Iterator[tuple[str, float]]:
    yield "ok", not cell.failure
    yield "run_start_time_seconds", timestamp(cell.report.started)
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
