"""A fleet's status for CI and for Prometheus."""

from collections import defaultdict
from collections.abc import Iterator

from figbench.errors import Exit
from figbench.fleet.status import Status
from figbench.fleet.summary import why
from figbench.publish.export import junit, prometheus

_HELP = {
    "fleet_exit_status": "0 fine, 1 slower, 3 missing or failed, 4 wrong result, 5 inconclusive.",
    "fleet_cards": "The number of cards that are expected or have reported.",
    "fleet_unreadable_files": "The number of files in the history that could not be read.",
    "card_exit_status": "The same statuses, for one card.",
    "card_verdict": "1, with the card's verdict as a label.",
    "card_last_run_time_seconds": "When the card's latest run began, in Unix time.",
    "card_trouble_start_time_seconds": "When the first night of its trouble began, in Unix time.",
}


def as_junit(status: Status) -> str:
    """Inconclusive is an error, not a skip, since CI shows a skip as green."""
    suites = defaultdict(list)
    for verdict in status.verdicts:
        context = verdict.latest.context if verdict.latest else None
        at_fault = verdict.exit_status in (Exit.SLOWER, Exit.WRONG_RESULT)
        tag = None if verdict.kind == "ok" else "failure" if at_fault else "error"
        name = f"{context.model} {verdict.card}" if context else verdict.card
        suites[context.host if context else "inventory"].append(
            junit.case(name, tag, verdict.kind, why(verdict))
        )
    if problems := status.unreadable or ["No card has reported."] * (not status.verdicts):
        suites["history"].append(
            junit.case("readable", "error", "history", "; ".join(problems[:20]))
        )
    return junit.document(suites)


def as_prometheus(status: Status) -> str:
    return prometheus.document(_HELP, _gauges(status))


def _gauges(status: Status) -> Iterator[prometheus.Gauge]:
    yield "fleet_exit_status", {}, status.exit_status
    yield "fleet_cards", {}, len(status.verdicts)
    yield "fleet_unreadable_files", {}, len(status.unreadable)
    for verdict in status.verdicts:
        labels = {"uuid": verdict.card}
        if run := verdict.latest:
            labels |= {"device": run.context.model, "host": run.context.host}
            yield "card_last_run_time_seconds", labels, run.figures.started
        yield "card_exit_status", labels, verdict.exit_status
        yield "card_verdict", labels | {"verdict": verdict.kind}, 1
        if verdict.began and verdict.kind != "ok":
            yield "card_trouble_start_time_seconds", labels, verdict.began
