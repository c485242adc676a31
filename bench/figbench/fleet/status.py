"""A whole fleet: the cards that are expected against those that reported."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

from figbench.errors import BadInput, Exit, gravest, unknown
from figbench.fleet import decisions, history
from figbench.fleet.card import Card
from figbench.fleet.peers import Peers
from figbench.fleet.verdict import EXITS, Verdict, judge
from figbench.report.words import day

FEWEST_IN_A_SHIFT = 3
BEYOND_THE_SHIFT = 0.08
"""A card that is this much worse than the others in a shift has trouble of its own."""
LEFT_OUT_AFTER = 0.75
"""Of the time after which a card is stale."""


class Fleet:
    def __init__(self, folder: Path, near: list[Path] | None = None) -> None:
        found, self.decisions = history.load(folder, near), decisions.load(folder)
        self.unreadable = found.unreadable
        self.cards = {name: Card(runs, self.decisions[name]) for name, runs in found.runs.items()}
        self.active = [card for card in self.cards.values() if not card.retired]
        self.peers = Peers(self.active)

    def named(self, text: str) -> list[Card]:
        """A host's cards, or the one whose UUID starts so."""
        if on_host := [card for card in self.active if card.latest.context.host == text]:
            return on_host
        wanted = text.lower()
        found = [card for name, card in self.cards.items() if name.lower().startswith(wanted)]
        found = [card for card in found if card.name.lower() == wanted] or found
        if len(found) > 1:
            raise BadInput(f"{text} is the start of {len(found):,} cards' UUIDs; give more of it")
        if not found:
            hosts = sorted({card.latest.context.host for card in self.active})
            raise BadInput(unknown("card or host", text, [*hosts[:8], *[*self.cards][:8]]))
        return found


@dataclass
class Shift:
    """One change that many cards share."""

    verdicts: list[Verdict]
    among: int
    where: str
    changed: tuple[str, ...]


@dataclass
class Status:
    verdicts: list[Verdict]
    """The gravest first."""
    unreadable: list[str]

    def __post_init__(self) -> None:
        order = [*EXITS]
        self.verdicts.sort(key=lambda verdict: (order.index(verdict.kind), _place(verdict)))

    @property
    def exit_status(self) -> Exit:
        lacking = [Exit.UNAVAILABLE] * bool(self.unreadable or not self.verdicts)
        return gravest([*lacking, *(verdict.exit_status for verdict in self.verdicts)])


def status(fleet: Fleet, stale_seconds: float, inventory: Collection[str] | None = None) -> Status:
    fresh_from = time.time() - stale_seconds
    hosts_last: dict[str, float] = defaultdict(float)
    for card in fleet.active:
        host = card.latest.context.host
        hosts_last[host] = max(hosts_last[host], card.latest.figures.started)
    listed = {name.lower(): name for name in inventory or ()}
    verdicts = []
    for card in fleet.cards.values():
        expected = not card.retired if inventory is None else card.name.lower() in listed
        started = card.latest.figures.started
        if expected or (started >= fresh_from and not card.retired):
            verdict = judge(card, fleet.peers)
            host = card.latest.context.host
            if started < fresh_from:
                verdict = stale(verdict)
            elif host and started < hosts_last[host] - LEFT_OUT_AFTER * stale_seconds:
                verdict = stale(verdict, "its host's other cards have run again without it")
            verdicts.append(verdict)
        listed.pop(card.name.lower(), None)
    verdicts += [Verdict(name, "missing", ["it has never run"]) for name in listed.values()]
    return Status(verdicts, fleet.unreadable)


def stale(verdict: Verdict, why: str | None = None) -> Verdict:
    """What was wrong on its last night is still shown."""
    assert verdict.latest
    last = why or f"it last ran on {day(verdict.latest.figures.started)}"
    if verdict.exit_status in (Exit.FINE, Exit.INCONCLUSIVE):
        return Verdict(verdict.card, "stale", [last], [], verdict.remarks, verdict.latest)
    kind = verdict.kind if verdict.kind == "wrong_result" else "stale"
    return replace(verdict, kind=kind, findings=[last, *verdict.findings], lead=None)


def shifts(verdicts: Collection[Verdict]) -> list[Shift]:
    """Changes that hit at least half of the cards that they could have hit."""
    found: list[Shift] = []
    left = [v for v in verdicts if v.lead and v.kind in ("slower", "degraded", "software")]
    for scope in (_model_and_setup, _host):
        exposed: dict[object, int] = defaultdict(int)
        for verdict in verdicts:
            exposed[scope(verdict)] += verdict.exit_status not in (
                Exit.UNAVAILABLE,
                Exit.WRONG_RESULT,
            )
        groups = defaultdict(list)
        for verdict in left:
            assert verdict.lead
            changed = verdict.lead.software + verdict.lead.machine
            groups[scope(verdict), verdict.kind, verdict.lead.kind, changed].append(verdict)
        for (key, _, _, changed), group in groups.items():
            alike = _alike(group)
            if len(alike) >= max(FEWEST_IN_A_SHIFT - bool(changed), exposed[key] / 2):
                found.append(Shift(alike, exposed[key], key[0], changed))
        taken = {verdict.card for shift in found for verdict in shift.verdicts}
        left = [verdict for verdict in left if verdict.card not in taken]
    return found


def _alike(group: Iterable[Verdict]) -> list[Verdict]:
    sized = [(verdict.lead.excess, verdict) for verdict in group if verdict.lead]
    typical = median(excess for excess, _ in sized)
    return [verdict for excess, verdict in sized if excess <= typical + BEYOND_THE_SHIFT]


def _model_and_setup(verdict: Verdict) -> tuple[str, object]:
    if not verdict.latest:
        return "", None
    context = verdict.latest.context
    return f"of model {context.model}", (context.machine, context.series)


def _host(verdict: Verdict) -> tuple[str, object]:
    return f"on {_place(verdict)[0]}", None


def _place(verdict: Verdict) -> tuple[str, str]:
    return verdict.latest.context.host if verdict.latest else "", verdict.card
