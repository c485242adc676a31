"""Which cards an accept takes, and which of their nights."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime
from statistics import fmean

from figbench.errors import Exit
from figbench.fleet.card import LEARNING_NIGHTS, Card
from figbench.fleet.decisions import Accept
from figbench.fleet.peers import Peers, recent
from figbench.fleet.status import shifts
from figbench.fleet.verdict import Verdict

STEADY_NIGHTS = 14


def needing_a_name(verdicts: Sequence[Verdict]) -> set[str]:
    """Cards with trouble of their own, which must not ride along with an update or its like."""
    shared = {verdict.card for shift in shifts(verdicts) for verdict in shift.verdicts}
    an_update = bool(shared) or any(verdict.kind == "software" for verdict in verdicts)
    return {
        verdict.card
        for verdict in verdicts
        if verdict.kind in ("slower", "degraded", "unconfirmed")
        and verdict.card not in shared
        and (
            an_update or verdict.kind == "unconfirmed" or (verdict.has_faults and len(verdicts) > 1)
        )
    }


def is_steady(card: Card, verdict: Verdict) -> bool:
    """Its baseline is left alone, or each accept would let a little more decay through."""
    short = 0 < len(card.accepted_nights) < LEARNING_NIGHTS
    can_grow = short and card.accepted_nights[-1] < len(card.nights) - 1
    return verdict.kind == "ok" and not (verdict.began or can_grow)


def acceptance(
    card: Card, verdict: Verdict, peers: Peers, count: int | None, note: str, named: bool
) -> tuple[Accept, int] | None:
    """With its number of nights. None if the card's last night says nothing of its speed."""
    if not all(run.usable for run in card.nights[-1]):
        return None
    # Never from before a change, whether it is this one or one that was accepted earlier.
    earliest = max([verdict.began or 0, *(accept.first.timestamp() for accept in card.accepts[:1])])
    latest = card.nights[-1][0].context
    starts: list[float] = []
    for first, *_ in reversed(card.nights):
        if first.usable:
            alike = (first.context.series, first.context.machine) == (latest.series, latest.machine)
            if starts and not (alike and first.figures.started >= earliest):
                break
            starts.append(first.figures.started)
    starts = starts[: count or (LEARNING_NIGHTS if verdict.began else STEADY_NIGHTS)]
    earlier_ratio = card.accepts[0].peer_ratio if card.accepts else 1.0
    ratio = _peer_ratio(card, peers, len(starts))
    decision = Accept(
        card=card.name,
        at=datetime.now(UTC),
        note=note,
        first=datetime.fromtimestamp(starts[-1], UTC),
        last=datetime.fromtimestamp(starts[0], UTC),
        peer_ratio=ratio if verdict.exit_status == Exit.SLOWER else min(ratio, earlier_ratio),
        named=named,
    )
    return decision, len(starts)


def _peer_ratio(card: Card, peers: Peers, nights: int) -> float:
    run, lags = card.nights[-1][0], [0.0]
    for series in run.context.series:
        if normal := peers.normal(run, series.key, peers.noise(card, series.key, "time")):
            times = recent(card, len(card.nights), run, series.key)[:nights]
            lags.append(fmean(times) - normal.time)
    return math.exp(max(lags))
