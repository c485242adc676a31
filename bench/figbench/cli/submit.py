"""`figbench fleet submit`."""

import sys
import time
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from figbench.cli.destination import Destination
from figbench.cli.fleet import show
from figbench.cli.output import writable
from figbench.cli.text import say
from figbench.errors import Exit
from figbench.fleet import slurm
from figbench.fleet.status import Fleet, Status, stale
from figbench.fleet.verdict import Verdict, judge
from figbench.report.words import counted
from figbench.storage import new_stem

MINUTES_A_CARD = 10
"""Four for a run and four for its rerun, with room to spare. One more share is for compiling."""
CLOCK_SKEW_SECONDS = 3600


def submit(
    folder: Path,
    arguments: Sequence[str],
    partition: str | None,
    nodelist: str | None,
    limits: tuple[int | None, float],
    sbatch_options: Sequence[str],
    status_format: str,
    destination: Destination,
) -> Exit:
    nodes, (minutes, queue_minutes) = slurm.find_nodes(partition, nodelist), limits
    logs = folder.absolute() / "logs" / new_stem()
    log_of = {node.name: logs / f"{node.name}.log" for node in nodes}
    writable(log_of[nodes[0].name], force=False)
    command, submitted = [sys.executable, "-m", "figbench", "nightly", *arguments], time.time()
    try:
        for node in nodes:
            node.minutes = minutes or MINUTES_A_CARD * (1 + node.cards)
            slurm.submit(node, command, log_of[node.name], sbatch_options)
            say(f"{node.name}: {node.fate or f'job {node.job}'}")
        slurm.wait(nodes, 60 * queue_minutes, say)
    finally:
        slurm.cancel(nodes)
    fleet = Fleet(folder)
    verdicts = _account(fleet, nodes, log_of, submitted - CLOCK_SKEW_SECONDS)
    return show(Status(verdicts, fleet.unreadable), status_format, destination, every_card=False)


def _account(
    fleet: Fleet, nodes: list[slurm.Node], log_of: dict[str, Path], since: float
) -> list[Verdict]:
    """By the reports that arrived, since a job's own status is also that of its cards."""
    by_job, by_host = defaultdict(list), defaultdict(list)
    for card in fleet.active:
        by_host[card.latest.context.host.partition(".")[0]].append(card)
        if card.latest.figures.job and card.latest.figures.started >= since:
            by_job[card.latest.figures.job].append(card)
    tonight = {card for node in nodes for card in by_job[node.job or ""]}
    verdicts = []
    for node in nodes:
        reported, log = by_job[node.job or ""], log_of[node.name]
        fate = node.fate + f"; see {log}" * log.exists()
        for card in reported:
            verdicts.append(verdict := judge(card, fleet.peers))
            if verdict.kind in ("failed", "unconfirmed"):
                verdict.findings.append(fate)
        known = [
            c for c in by_host[node.name] if c not in tonight and not c.name.startswith("CPU-")
        ]
        verdicts += [stale(judge(card, fleet.peers), f"no run tonight: {fate}") for card in known]
        if (unknown := node.cards - len(reported) - len(known)) > 0:
            lacking = f"no run from {unknown} of its {counted(node.cards, 'card')}: {fate}"
            verdicts.append(Verdict(node.name, "missing", [lacking]))
    return verdicts
