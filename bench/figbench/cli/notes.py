"""What a reader of a run's tables needs to know beside the numbers."""

from collections.abc import Callable, Iterator

from figbench.backend import winograd
from figbench.backend.interface import WIDENED_BF16
from figbench.cli import card_memory
from figbench.cli.text import LABELS
from figbench.report import roofline, summary
from figbench.report.format import Report, Result
from figbench.report.words import by_text, figure, percent

SHORT_SHARE = 0.03
MOST_LISTED = 7
"""Under one flag. A longer list would push the table off the screen."""


def print_notes(report: Report) -> None:
    varying = [
        name
        for name in LABELS
        if name == "workload" or len({getattr(result, name) for result in report.results}) > 1
    ]

    def label(result: Result) -> str:
        return " ".join(f"{'batch ' * (n == 'batch')}{getattr(result, n)}" for n in varying)

    measured = [result for result in report.results if result.status == "ok"]
    for line in (
        *_meanings(measured),
        *card_memory.warnings(report),
        *_ceilings(report),
        *_until(report, measured, label),
        *_flags(measured, label),
        *by_text(
            ((label(r), text) for r in report.results for text in _remarks(r, report)),
            total=len(report.results),
        ),
    ):
        print(line)


def _meanings(measured: list[Result]) -> Iterator[str]:
    if measured:
        yield "ok means that every repeat agreed with the float64 reference."
    if any(result.task == "inference" for result in measured):
        yield "Latency is one batch's way from the host to its logits on the host, one at a time."
    if any(result.check and result.check.without_dropout for result in measured):
        yield "Stock mode draws its own dropout masks, so it was checked with dropout off."
    if any(result.epoch_seconds and result.epoch_seconds.projected for result in measured):
        yield "~ projected from the first steps of each epoch; --epochs N times whole ones."
    if any(WIDENED_BF16 in result.lowering.choices for result in measured):
        yield "On a CPU, XLA rounds to bf16 but multiplies in float32, so bf16 gains it nothing."


def _ceilings(report: Report) -> Iterator[str]:
    rates = {}
    for probe in report.ceilings:
        if probe.reason:
            yield f"The probe through {probe.backend} at {probe.precision} failed: {probe.reason}"
        best = roofline.best(report.ceilings, probe.precision)
        rates["GB/s in a copy"], rates["GB/s from the host"] = best["memory"], best["transfer"]
        rates[f"GFLOP/s at {probe.precision}"] = best["arithmetic"]
    if found := [f"{figure(rate / 1e9)} {unit}" for unit, rate in rates.items() if rate]:
        yield f"roofline is the share reached of the measured ceilings: {', '.join(found)}."
        if any(map(_saves_flops, report.results)):
            yield "It counts the FLOPs of direct convolutions, though Winograd's form does fewer."


def _saves_flops(result: Result) -> bool:
    return winograd.CHOICE in result.lowering.choices


def _until(report: Report, measured: list[Result], label: Callable[[Result], str]) -> Iterator[str]:
    if not (until := report.until):
        return
    target = percent(until.target)
    if reached := sum(result.until == "reached" for result in measured):
        yield f"{reached} of {len(measured)} results settled within {target}."
    if short := [result for result in measured if result.until == "budget_spent"]:
        yield (
            f"The budget of {until.budget_seconds:g} s ran out before these had stayed within "
            f"{target} for {summary.TIMES_RUNNING} repeats running:"
        )
    for result in short:
        values = summary.values(result.repeats)
        reach = f"within {summary.reach(values):.1%}" if len(values) > 1 else "no interval"
        yield f"  {label(result)}: {reach} after {len(values)} repeat{'s' * (len(values) > 1)}"


def _flags(measured: list[Result], label: Callable[[Result], str]) -> Iterator[str]:
    lines: dict[str, list[str]] = {}
    for result in measured:
        for flag in result.flags:
            heading = f"{flag.name}: {flag.advice}"
            lines.setdefault(heading, []).append(f"  {label(result)}: {flag.evidence}")
    for heading, evidence in lines.items():
        yield from (heading, *evidence[:MOST_LISTED])
        if rest := evidence[MOST_LISTED:]:
            yield f"  and {len(rest)} more, whose numbers are in the report"


def _remarks(result: Result, report: Report) -> Iterator[str]:
    for failure in result.earlier_failures:
        yield f"before resuming, it was {failure}"
    if result.reason:
        yield result.reason
        return
    if result.measured_precision:
        for name in ("matrix_product", "convolution"):
            if (found := getattr(result.measured_precision, name).precision) != result.precision:
                yield f"the probe's {name.replace('_', ' ')} ran at {found}, not {result.precision}"
    if report.device.uuid and result.energy and result.energy.reason:
        yield f"no energy figure: {result.energy.reason}"
    cards = [repeat.conditions.card for repeat in result.repeats]
    if unread := [card for card in cards if card and not card.utilization_percent]:
        yield f"not known whether host-bound: {unread[0].missing['utilization_percent']}"
    if not result.roofline and roofline.best(report.ceilings, result.precision)["arithmetic"]:
        why = "" if _saves_flops(result) else "; something may have slowed the probe"
        yield f"no roofline, since it beat the probe's ceilings{why}"
    lacking = 1 - result.data.count / (result.steps_per_epoch * result.batch)
    counted_whole = result.mode == "tuned" or result.timed_steps < result.steps_per_epoch
    if lacking > SHORT_SHARE and counted_whole and result.task == "training":
        yield (
            f"the last batch lacks {lacking:.0%} of an epoch's rows but counts as a whole step, "
            f"which lowers images/s; choose a batch that divides {result.data.count:,}"
        )
