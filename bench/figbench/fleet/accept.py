"""Choosing the nights that become a card's baseline."""

from datetime import UTC, datetime

from figbench.errors import Exit
from figbench.fleet.card import LEARNING_NIGHTS, Card
from figbench.fleet.decisions import Accept
from figbench.fleet.peers import Peers
from figbench.fleet.signs import against_peers
from figbench.fleet.verdict import Verdict

HEALTHY_NIGHTS = 14


def acceptance(
    card: Card, verdict: Verdict, peers: Peers, count: int | None, note: str
) -> tuple[Accept, int] | None:
    """With its number of nights. None if the card's last night says nothing of its speed."""
    run = card.nights[-1][0]
    if not all(each.usable for each in card.nights[-1]):
        return None
    starts = []
    for night in reversed(card.nights):
        first = night[0]
        if first.usable:
            if (
                first.context.series != run.context.series
                or first.context.machine != run.context.machine
            ):
                break
            starts.append(first.figures.started)
    if count is None:
        starts = [start for start in starts if start >= (verdict.began or 0)]
        count = LEARNING_NIGHTS if verdict.began else HEALTHY_NIGHTS
    starts = starts[:count]

    # Half the usual limit, so that noise does not bring back an alarm that was accepted.
    tonight = len(card.nights) - 1
    behind = any(
        any(against_peers(card, tonight, run, each, peers, 0.5)) for each in run.context.series
    )
    known = verdict.exit_status == Exit.SLOWER or bool(
        card.accepted and card.accepted.slower_than_peers
    )
    decision = Accept(
        card=card.name,
        at=datetime.now(UTC),
        note=note,
        first=datetime.fromtimestamp(starts[-1], UTC),
        last=datetime.fromtimestamp(starts[0], UTC),
        slower_than_peers=behind and known,
    )
    return decision, len(starts)
