"""`figbench fleet status`, `accept`, `retire` and `evidence`."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from figbench.cli.destination import Destination
from figbench.errors import BadInput, Exit, Unavailable, gravest
from figbench.fleet import decisions, evidence, monitoring, summary
from figbench.fleet.accept import acceptance, is_steady, needing_a_name
from figbench.fleet.card import LEARNING_NIGHTS, Card
from figbench.fleet.inventory import read_inventory
from figbench.fleet.status import Fleet, Status, status
from figbench.fleet.verdict import judge
from figbench.report.words import counted, printable


def show_status(
    folder: Path,
    inventory: Path | None,
    stale_hours: int,
    every_card: bool,
    status_format: str,
    destination: Destination,
) -> Exit:
    expected = read_inventory(inventory) if inventory else None
    found = status(Fleet(folder), 3600 * stale_hours, expected)
    return show(found, status_format, destination, every_card)


def show(found: Status, status_format: str, destination: Destination, every_card: bool) -> Exit:
    def in_words(found: Status) -> str:
        return "".join(f"{printable(line)}\n" for line in summary.lines(found, every_card))

    formats = {"junit": monitoring.as_junit, "prometheus": monitoring.as_prometheus}
    destination.write(formats.get(status_format, in_words)(found).encode())
    if destination.path and status_format in formats:
        print(in_words(found), end="")
    return found.exit_status


def accept(folder: Path, names: Sequence[str], nights: int | None, note: str) -> Exit:
    fleet = Fleet(folder)
    if not fleet.cards:
        raise Unavailable(f"no card has reported in {folder}")
    accepted, lines, statuses = [], [], []
    verdicts = {card: judge(card, fleet.peers) for card in _named(fleet, names) or fleet.active}
    held_back = set() if names else needing_a_name([*verdicts.values()])
    for card, verdict in verdicts.items():
        if is_steady(card, verdict) and not (names or nights):
            continue
        if card.name in held_back:
            statuses.append(verdict.exit_status)
            lines.append(
                f"{summary.who(verdict)}: not accepted unless named: {summary.why(verdict)}"
            )
        elif chosen := acceptance(card, verdict, fleet.peers, nights, note, named=bool(names)):
            decision, count = chosen
            accepted.append(decision)
            few = ", so its limits are wide; accept it again later" * (count < LEARNING_NIGHTS)
            was = f" It was {verdict.kind}: {'; '.join(verdict.findings)}" * bool(verdict.findings)
            lines.append(
                f"{summary.who(verdict)}: its baseline is now {counted(count, 'night')}{few}.{was}"
            )
        else:
            statuses.append(gravest([verdict.exit_status, Exit.INCONCLUSIVE]))
            lines.append(f"{summary.who(verdict)}: not accepted: {'; '.join(verdict.findings)}")
    if accepted:
        decisions.record(folder, accepted)
    nothing = "No card has changed. To renew healthy baselines, name cards or pass --nights."
    print(*map(printable, lines or [nothing]), sep="\n")
    return gravest(statuses)


def retire(folder: Path, names: Sequence[str], note: str) -> None:
    cards, now = _named(Fleet(folder), names), datetime.now(UTC)
    decisions.record(folder, [decisions.Retire(card=c.name, at=now, note=note) for c in cards])
    for card in cards:
        print(printable(f"Retired {card.name}, last on {card.latest.context.host}."))


def pack_evidence(folder: Path, name: str, destination: Destination) -> None:
    fleet = Fleet(folder)
    card, *others = fleet.named(name)
    if others:
        raise BadInput(f"{name} has {len(others) + 1} cards; name one by its UUID")
    destination.write(evidence.bundle(card, judge(card, fleet.peers)))


def _named(fleet: Fleet, names: Sequence[str]) -> list[Card]:
    return [*dict.fromkeys(card for name in names for card in fleet.named(name))]
