"""The verdict on a card's latest night."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal

from figbench.errors import Exit
from figbench.fleet import hardware
from figbench.fleet.card import LEARNING_NIGHTS, Card
from figbench.fleet.peers import Peers
from figbench.fleet.runs import Run, Sensors
from figbench.fleet.signs import Sign, changes, signs
from figbench.report.words import counted, day

Kind = Literal[
    "wrong_result",
    "missing",
    "stale",
    "failed",
    "degraded",
    "slower",
    "unconfirmed",
    "software",
    "shared",
    "learning",
    "ok",
]
EXITS: dict[Kind, Exit] = {
    "wrong_result": Exit.WRONG_RESULT,
    "missing": Exit.UNAVAILABLE,
    "stale": Exit.UNAVAILABLE,
    "failed": Exit.UNAVAILABLE,
    "degraded": Exit.SLOWER,
    "slower": Exit.SLOWER,
    "unconfirmed": Exit.INCONCLUSIVE,
    "software": Exit.INCONCLUSIVE,
    "shared": Exit.INCONCLUSIVE,
    "learning": Exit.INCONCLUSIVE,
    "ok": Exit.FINE,
}
"""The gravest first."""


@dataclass
class Verdict:
    card: str
    kind: Kind
    findings: list[str] = field(default_factory=list)
    evidence: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    """Worth a line even if the card is ok."""
    latest: Run | None = None
    began: float | None = None
    """When the first night of the trouble, or of a gain, started."""
    lead: Sign | None = None
    """The largest change from its own past, unless a count or the link is at fault."""
    wants_rerun: bool = False
    has_faults: bool = False
    """In its counts or its link."""

    @property
    def exit_status(self) -> Exit:
        return EXITS[self.kind]


def judge(card: Card, peers: Peers) -> Verdict:
    tonight, verdict = len(card.nights) - 1, Verdict(card.name, "ok", latest=card.latest)
    runs = card.nights[tonight]
    faults, faults_began = _faults(card, peers)
    if failed := [*filter(_has_failed, runs)]:
        worst = min(failed, key=lambda run: run.figures.status != "wrong_result")
        status = worst.figures.status
        verdict.kind = "wrong_result" if status == "wrong_result" else "failed"
        verdict.findings = [worst.figures.trouble, *faults]
        verdict.evidence = [*hardware.evidence(worst.figures.sensors, _usual(card), "usually")]
        began = _streak(card, lambda run: _has_failed(run) and run.figures.status == status)
        verdict.began = _start(card, began)
    else:
        if runs[0].usable:
            _judge_speed(card, peers, verdict)
        else:
            verdict.kind, verdict.findings = "shared", [runs[0].figures.trouble]
        if faults:
            _add_faults(card, verdict, faults, faults_began)
    if verdict.kind != "wrong_result":
        verdict.remarks += _earlier_wrong_results(card)
    return verdict


def _has_failed(run: Run) -> bool:
    return not (run.usable or run.figures.shared)


def _judge_speed(card: Card, peers: Peers, verdict: Verdict) -> None:
    tonight = len(card.nights) - 1
    first, *reruns = card.nights[tonight]
    found = [*signs(card, tonight, first, peers)]
    software = [sign for sign in found if sign.software]
    suspected = [sign for sign in found if not sign.software and sign.kind != "faster"]
    if faster := [sign for sign in found if sign.kind == "faster" and not sign.software]:
        verdict.remarks.append(f"{_largest(faster).text} than in its baseline")
        verdict.began = _start(card, _largest(faster).began or tonight)
    if suspected:
        # Without a rerun, the night before is the independent run.
        night = tonight if reruns else tonight - 1
        second = card.nights[night][-1] if night >= 0 else None
        again = [*signs(card, night, second, peers)] if second and second.usable else []
        seen = {(sign.kind, sign.about) for sign in again}
        if confirmed := [sign for sign in suspected if (sign.kind, sign.about) in seen]:
            _describe(card, peers, verdict, confirmed)
            speed_alone = all(sign.kind in ("time", "peers") for sign in confirmed)
            verdict.kind = "slower" if speed_alone else "degraded"
            return
        if not (reruns and reruns[-1].usable):
            _describe(card, peers, verdict, suspected)
            verdict.kind, verdict.wants_rerun = "unconfirmed", not reruns
            spoilt = f"in its rerun, {reruns[-1].figures.trouble}" if reruns else ""
            verdict.findings.append(spoilt or "no rerun has confirmed it")
            return
        verdict.remarks.append(f"a rerun did not confirm that {_largest(suspected).text}")
    if software:
        _describe(card, peers, verdict, software)
        verdict.kind, verdict.evidence = "software", []
    else:
        _count_down(card, first, verdict)


def _describe(card: Card, peers: Peers, verdict: Verdict, found: list[Sign]) -> None:
    """One alarm for the card, led by its worst cell of each kind."""
    run = card.nights[-1][0]
    for kind in ("time", "memory", "faster", "peers"):
        if alike := [sign for sign in found if sign.kind == kind]:
            more = f" (and {counted(len(alike) - 1, 'more cell')})" * (len(alike) > 1)
            verdict.findings.append(_largest(alike).text + more)
    verdict.findings += [sign.text for sign in found if sign.kind == "throttling"]
    own = [sign for sign in found if sign.kind != "peers"]
    verdict.lead = _largest(own) if own else None
    lead = verdict.lead or _largest(found)
    usual, whose = _usual(card), "usually"
    if lead.kind == "peers":
        normal = peers.normal(run, lead.about, peers.noise(card, lead.about, "time"))
        usual, whose = normal.sensors if normal else [], "peers"
    verdict.evidence = [*hardware.evidence(run.figures.sensors, usual, whose)]
    if lead.kind == "throttling":
        known = card.known_hardware
        began = _streak(
            card, lambda each: lead.about in hardware.new_throttling(known, each.figures.sensors)
        )
        verdict.began = _start(card, began)
    elif lead.began is not None:
        verdict.began = _start(card, lead.began)


def _count_down(card: Card, run: Run, verdict: Verdict) -> None:
    tonight, keys = len(card.nights) - 1, [series.key for series in run.context.series]
    to_go = [left for key in keys if (left := card.baseline(key).nights_to_go(tonight)) is not None]
    if to_go:
        verdict.kind, left = "learning", max(to_go)
        rest = f"{left} to go" if left else "judged from the next night"
        which = " for its new cells" * (len(to_go) < len(keys))
        verdict.findings = [
            f"{LEARNING_NIGHTS - left} of {LEARNING_NIGHTS} clean nights{which}, {rest}"
        ]
        return
    last = [
        (key, number)
        for key in keys
        for number, _ in islice(card.before(tonight, key, "time"), 1)
        if number >= card.baseline(key).nights[-1]
    ]
    if new := {each: None for key, number in last for each in changes(card, run, key, number)[0]}:
        verdict.remarks.append(f"it is within its limits under new software: {', '.join(new)}")


def _faults(card: Card, peers: Peers) -> tuple[list[str], int]:
    """With the night since which there have been some."""
    accepted = card.accepted_nights
    peers_width = 0 if accepted else peers.pcie_widths.get(card.latest.context.model, 0)

    def of(run: Run) -> list[str]:
        return hardware.faults(card.known_hardware, peers_width, run.figures.sensors)

    found = of(card.latest)
    return found, _streak(card, lambda run: bool(found and of(run)))


def _add_faults(card: Card, verdict: Verdict, faults: list[str], began: int) -> None:
    sensors = card.latest.figures.sensors
    if verdict.exit_status != Exit.SLOWER:
        verdict.findings, verdict.began = [], None
    verdict.kind, verdict.lead, verdict.has_faults = "degraded", None, True
    verdict.findings = faults + verdict.findings
    verdict.evidence = verdict.evidence or [*hardware.evidence(sensors, _usual(card), "usually")]
    verdict.began = min(filter(None, (verdict.began, _start(card, began))))


def _earlier_wrong_results(card: Card) -> list[str]:
    """They come and go, so they are remembered until someone accepts the card by name."""
    since = next((accept.last.timestamp() for accept in card.accepts if accept.named), 0)
    runs = (run for night in card.nights for run in night)
    wrong = [r for r in runs if r.figures.status == "wrong_result" and r.figures.started > since]
    if not wrong:
        return []
    return [
        f"it gave {counted(len(wrong), 'wrong result')}, last on {day(wrong[-1].figures.started)}"
    ]


def _usual(card: Card) -> list[Sensors]:
    keys = [series.key for series in card.latest.context.series]
    nights = card.baseline(keys[0]).nights if keys else []
    return [card.nights[n][0].figures.sensors for n in nights if n < len(card.nights) - 1]


def _streak(card: Card, holds: Callable[[Run], bool]) -> int:
    night = len(card.nights) - 1
    while night and any(map(holds, card.nights[night - 1])):
        night -= 1
    return night


def _start(card: Card, night: int) -> float:
    return card.nights[night][0].figures.started


def _largest(found: list[Sign]) -> Sign:
    return max(found, key=lambda sign: sign.excess)
