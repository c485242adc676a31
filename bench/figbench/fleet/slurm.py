"""One exclusive job a node, through Slurm's own commands. Accounting may be off, so no sacct."""

import re
import shlex
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from figbench.errors import BadInput, Unavailable

POLL_SECONDS = (1, 30)
"""The first pause and the longest."""
COMMAND_SECONDS = 120
MOST_SILENT_POLLS = 10
OVERDUE_SECONDS = 600

_CAN_RUN = ("idle", "mixed", "allocated", "completing", "planned")
_ENDED = {
    "BOOT_FAIL": "the node did not boot",
    "CANCELLED": "its job was cancelled",
    "COMPLETED": "its job ended",
    "DEADLINE": "its job missed its deadline",
    "FAILED": "its job ended",
    "NODE_FAIL": "the node failed",
    "OUT_OF_MEMORY": "its job ran out of memory",
    "PREEMPTED": "its job was pre-empted",
    "TIMEOUT": "its job ran out of time",
}


@dataclass
class Node:
    name: str
    partition: str
    state: str
    cards: int
    minutes: int = 0
    job: str | None = None
    fate: str = ""
    """Empty while its job is queued or running."""


def find_nodes(partition: str | None, nodelist: str | None) -> list[Node]:
    """Those that have cards. One in several partitions uses the default, or else the first."""
    options = [f"--partition={partition}"] * bool(partition) + [f"--nodes={nodelist}"] * bool(
        nodelist
    )
    listing = _call("sinfo", "--noheader", "--Node", "--format=%N|%P|%T|%G", *options)
    rows = [line.strip().split("|", 3) for line in listing.splitlines() if line.count("|") >= 3]
    nodes: dict[str, Node] = {}
    for name, where, state, resources in sorted(rows, key=lambda row: not row[1].endswith("*")):
        if cards := count_cards(resources):
            nodes.setdefault(name, Node(name, where.removesuffix("*"), state, cards))
    if nodelist:
        named = _call("scontrol", "show", "hostnames", nodelist).split()
        if lacking := [name for name in named if name not in nodes]:
            raise BadInput(f"--nodes: Slurm knows of no card on {', '.join(lacking[:10])}")
    if not nodes:
        raise Unavailable(
            f"Slurm knows of no node with a card{f' in {partition}' * bool(partition)}"
        )
    return sorted(nodes.values(), key=lambda node: node.name)


def count_cards(resources: str) -> int:
    """In sinfo's list, such as gpu:a100:4(S:0-1),gpu:2,shard:8."""
    entries = [each.split(":") for each in re.sub(r"\(.*?\)", "", resources).split(",")]
    return sum(int(each[-1]) if each[-1].isdecimal() else 1 for each in entries if each[0] == "gpu")


def submit(node: Node, command: Sequence[str], log: Path, more: Sequence[str]) -> None:
    # A star means that the node does not answer. Other marks are of power saving and the like.
    if node.state.rstrip("~#%!+-") not in _CAN_RUN:
        node.fate = f"the node is {node.state.replace('*', ' and not responding')}"
        return
    try:
        answer = _call(
            "sbatch",
            "--parsable",
            "--job-name=figbench-nightly",
            f"--partition={node.partition}",
            f"--nodelist={node.name}",
            "--nodes=1",
            # One-card jobs would not visit every card.
            "--exclusive",
            f"--gres=gpu:{node.cards}",
            "--mem=0",
            f"--time={node.minutes}",
            "--no-requeue",
            # The shell opens the log, since Slurm would read a % in its path as a pattern.
            "--output=/dev/null",
            *more,
            f"--wrap=exec {shlex.join(command)} >{shlex.quote(str(log))} 2>&1",
        )
        node.job = answer.strip().rpartition("\n")[2].partition(";")[0]
    except Unavailable as refusal:
        node.fate = str(refusal)


def wait(nodes: Sequence[Node], queue_seconds: float, say: Callable[[str], None]) -> None:
    """Until each has its fate. A job that has not started in `queue_seconds` is cancelled."""
    deadline, pause, silences = time.monotonic() + queue_seconds, float(POLL_SECONDS[0]), 0
    while waiting := {node.job: node for node in nodes if node.job and not node.fate}:
        time.sleep(pause)
        pause = min(pause * 1.2, POLL_SECONDS[1])
        try:
            states, silences = _states(), 0
        except Unavailable:
            if (silences := silences + 1) >= MOST_SILENT_POLLS:
                raise
            continue
        for job, node in waiting.items():
            state, reason = states.get(job, ("", ""))
            late = time.monotonic() - deadline
            if not state or state in _ENDED:
                node.fate = _ENDED.get(state, "Slurm no longer knows its job")
            elif state == "PENDING" and late > 0:
                cancel([node])
                node.fate = f"its job did not start in time ({reason})"
            elif late > 60 * node.minutes + OVERDUE_SECONDS:
                # A process that hangs in the driver leaves its job completing for ever.
                cancel([node])
                node.fate = f"its job is stuck, {state.lower()}"
            if node.fate:
                say(f"{node.name}: {node.fate}")


def cancel(nodes: Sequence[Node]) -> None:
    if jobs := [node.job for node in nodes if node.job and not node.fate]:
        with suppress(Unavailable):
            _call("scancel", *jobs)


def _states() -> dict[str, tuple[str, str]]:
    """Of all the user's jobs, since asking for one that Slurm has forgotten is an error."""
    options = ("--noheader", "--me", "--all", "--states=all", "--format=%i|%T|%r")
    rows = [line.strip().split("|", 2) for line in _call("squeue", *options).splitlines()]
    return {row[0]: (row[1], row[2]) for row in rows if len(row) == 3}


def _call(*command: str) -> str:
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=COMMAND_SECONDS,
        )
    except FileNotFoundError:
        raise Unavailable(f"{command[0]} is not on the PATH; run this where Slurm is") from None
    except subprocess.TimeoutExpired:
        raise Unavailable(f"{command[0]} gave no answer in {COMMAND_SECONDS} s") from None
    if done.returncode:
        raise Unavailable(f"{command[0]} failed: {' '.join(done.stderr.split())}")
    return done.stdout
