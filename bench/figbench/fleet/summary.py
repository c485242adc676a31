"""A fleet's status in words: the morning's summary."""

from collections import Counter
from collections.abc import Iterator
from statistics import median_low

from figbench.fleet.status import Shift, Status, shifts
from figbench.fleet.verdict import Verdict
from figbench.report.words import counted, day

MOST_NAMED = 8
NO_CARD = "No card has reported. On each host, run: figbench nightly --history FOLDER"
# These say little of any one card, so cards with the same words share a line.
_QUIET = ("learning", "ok")


def lines(status: Status, every_card: bool = False) -> Iterator[str]:
    """With `every_card`, those that are ok get a line too."""
    verdicts = status.verdicts
    kinds = Counter(verdict.kind for verdict in verdicts)
    tally = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items())
    yield f"{counted(len(verdicts), 'card')}: {tally}." if verdicts else NO_CARD
    shared = {verdict.card: shift for shift in shifts(verdicts) for verdict in shift.verdicts}
    quiet: dict[tuple[str, str], list[Verdict]] = {}
    for verdict in verdicts:
        shift = shared.get(verdict.card)
        if shift and verdict is shift.verdicts[0]:
            yield _shift(shift)
        if shift and not every_card:
            if verdict.remarks:
                quiet.setdefault(("note", "; ".join(verdict.remarks)), []).append(verdict)
        elif verdict.kind in _QUIET and not every_card:
            if text := "; ".join(verdict.findings + verdict.remarks):
                quiet.setdefault((verdict.kind, text), []).append(verdict)
        else:
            yield ": ".join(filter(None, (verdict.kind, who(verdict), why(verdict))))
    for (kind, text), group in quiet.items():
        yield f"{kind}: {who(group[0]) if len(group) == 1 else _many(group)}: {text}"
    yield from (f"unreadable: {problem}" for problem in status.unreadable[:20])
    if len(status.unreadable) > 20:
        yield f"unreadable: and {len(status.unreadable) - 20:,} more files"
    if kinds.keys() & {"slower", "degraded", "software"}:
        yield "If a change is expected, make it the baseline with: figbench fleet accept FOLDER"


def who(verdict: Verdict) -> str:
    if not verdict.latest:
        return verdict.card
    context = verdict.latest.context
    return f"{context.host} {context.model} {verdict.card}".strip()


def why(verdict: Verdict) -> str:
    since = f"since {day(verdict.began)}" if verdict.began and verdict.kind != "ok" else ""
    changed = verdict.lead.software + verdict.lead.machine if verdict.lead else ()
    parts = [*verdict.findings, since, _changed(changed, verdict.kind), ", ".join(verdict.evidence)]
    return "; ".join(filter(None, [*parts, *verdict.remarks]))


def _changed(changed: tuple[str, ...], kind: str) -> str:
    if kind == "software":
        return f"this says nothing of the card, as the software changed: {', '.join(changed)}"
    return f"what changed: {', '.join(changed)}" if changed else ""


def _shift(shift: Shift) -> str:
    by_size = sorted(shift.verdicts, key=lambda verdict: verdict.lead.excess if verdict.lead else 0)
    typical = by_size[len(by_size) // 2]
    began = median_low(verdict.began or 0 for verdict in shift.verdicts)
    parts = [
        f"typically {'; '.join(typical.findings)}",
        f"since {day(began)}",
        _changed(shift.changed, typical.kind) or "no driver or library changed",
        ", ".join(typical.evidence),
    ]
    cards = f"{len(shift.verdicts):,} of {counted(shift.among, 'card')} {shift.where}"
    cards += "" if shift.where.startswith("on ") else f" ({_hosts(shift.verdicts)})"
    return f"{typical.kind}: {cards}, together: {'; '.join(filter(None, parts))}"


def _many(group: list[Verdict]) -> str:
    return f"{counted(len(group), 'card')} {_hosts(group)}"


def _hosts(group: list[Verdict]) -> str:
    hosts = [*dict.fromkeys(v.latest.context.host for v in group if v.latest)]
    more = f" and {len(hosts) - MOST_NAMED:,} more" * (len(hosts) > MOST_NAMED)
    return f"on {', '.join(hosts[:MOST_NAMED])}{more}"
