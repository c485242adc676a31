"""What is said of a card's memory, which can be failing though the card trains correctly."""

from collections.abc import Iterator, Mapping

from figbench.errors import Exit
from figbench.fleet.runs import COUNTS
from figbench.report.format import Report

FAULTS = {
    "remapping_pending": "a faulty row of its memory is waiting to be remapped. Reboot the host.",
    "remapping_failed": "a faulty row of its memory could not be remapped. Ask its vendor.",
}


def findings(readings: Mapping[str, object]) -> Iterator[tuple[Exit, str]]:
    """For `doctor`, from one reading of the sensors."""
    counts = {name: n for name in COUNTS if isinstance(n := readings.get(name), int) and n}
    for name, fault in FAULTS.items():
        if counts.pop(name, 0):
            yield Exit.UNAVAILABLE, f"  problem: {fault}"
    if counts:
        listed = ", ".join(f"{COUNTS[name]}: {count:,}" for name, count in counts.items())
        yield Exit.FINE, f"  in its lifetime, {listed}. `figbench nightly` says if they rise."


def warnings(report: Report) -> Iterator[str]:
    """For `run`: open faults, and counts that rose between its repeats."""
    repeats = [r for each in report.results for r in (*each.repeats, *each.repeats_before_failure)]
    for name, text in COUNTS.items():
        read = (getattr(repeat.conditions.card, name, None) for repeat in repeats)
        counts = [count for count in read if count is not None] or [0]
        if name in FAULTS and max(counts):
            yield f"The card needs attention: {FAULTS[name]}"
        elif min(counts) < max(counts):
            yield f"During the run, the card's {text} rose from {min(counts):,} to {max(counts):,}."
