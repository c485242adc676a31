"""`figbench nightly`."""

import dataclasses
import os
from collections.abc import Sequence
from concurrent.futures import wait
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from figbench.background import in_background
from figbench.cli.output import new_name, writable
from figbench.cli.progress import Progress
from figbench.cli.request import RunOptions, build_request
from figbench.cli.run import save
from figbench.cli.text import say
from figbench.errors import BadInput, Exit, Unavailable
from figbench.fleet import history, summary
from figbench.fleet.runs import card_of, run_of
from figbench.fleet.status import Fleet, Status, stale
from figbench.fleet.verdict import Verdict, judge
from figbench.machine.devices import NoCard, every_card
from figbench.machine.host import describe_host
from figbench.machine.lock import holding
from figbench.machine.nvml import CardFault
from figbench.measure.run import Request, Run
from figbench.report.file import ReportFile
from figbench.report.format import Report
from figbench.report.words import printable
from figbench.storage import writable_cache

SOAK_SECONDS = 30


@dataclasses.dataclass
class _Visit:
    """One card's night."""

    request: Request
    folder: Path
    card: str
    report: Report | None = None
    saved_as: Path | None = None

    def measure(self, rerun: bool, among_others: bool) -> None:
        run, file = Run(self.request), ReportFile(self.folder / new_name(), may_replace=False)

        def keep() -> None:
            self.report = replace(
                run.report(), rerun=rerun, slurm_job=os.environ.get("SLURM_JOB_ID")
            )
            self.saved_as = file.path if save(self.report, file) else None

        with holding(self.request.device, say), Progress(self.request, among_others) as progress:
            try:
                for _ in run.measure(progress):
                    keep()
            except CardFault as fault:
                say(f"figbench: {fault}")
        keep()


def nightly(
    folder: Path,
    devices: Sequence[str],
    asked: RunOptions,
    soak: float | None,
    parallel: bool,
    config: Path | None,
) -> Exit:
    host = describe_host().name
    writable(folder / new_name(), force=False)
    names, verdicts = _devices(devices, folder, host)
    visits: dict[str, _Visit] = {}
    for name in names:
        try:
            request = build_request(asked, name, unattended=True)
        except BadInput as error:
            origin = f"\nThe options are from the command line and {config}." * bool(config)
            raise BadInput(f"{error}{origin}") from None
        except Unavailable as error:
            verdicts.append(Verdict(f"{host} {name}", "failed", str(error).splitlines()))
            continue
        device = request.device
        request = dataclasses.replace(
            request,
            soak_seconds=SOAK_SECONDS * bool(device.uuid) if soak is None else soak,
            expectations=next((visit.request.expectations for visit in visits.values()), {}),
        )
        card = card_of(device, host)
        visits[card] = _Visit(request, history.folder_of(folder, device.name, card), card)
        writable(visits[card].folder / new_name(), force=False)

    near = [visit.folder for visit in visits.values()]
    with writable_cache(say):
        _measure([*visits.values()], parallel, rerun=False)
        fleet = Fleet(folder, near)
        if suspects := [each for each in visits.values() if _verdict(each, fleet).wants_rerun]:
            say(f"Running again, to confirm or clear: {', '.join(v.card for v in suspects)}")
            _measure(suspects, parallel, rerun=True)
            fleet = Fleet(folder, near)
    verdicts += [_verdict(visit, fleet) for visit in visits.values()]
    if not devices or "all" in devices:
        verdicts += [
            stale(judge(card, fleet.peers), "CUDA no longer sees it on this host")
            for card in fleet.active
            if card.name not in names
            and card.name not in visits
            and card.latest.context.host == host
            and not card.name.startswith("CPU-")
        ]
    for problem in fleet.unreadable:
        say(printable(f"Left out of the history: {problem}"))
    status = Status(verdicts, unreadable=[])
    for line in summary.lines(status, every_card=True):
        print(printable(line))
    return status.exit_status


def _devices(given: Sequence[str], folder: Path, host: str) -> tuple[list[str], list[Verdict]]:
    """The names to measure, and verdicts on cards that cannot even be named."""
    names = [name for name in given if name != "all"]
    if given and "all" not in given:
        return names, []
    try:
        cards, faults = every_card()
    except NoCard as error:
        seen = [card.name for card in Fleet(folder).active if card.latest.context.host == host]
        if given or any(not name.startswith("CPU-") for name in seen):
            raise Unavailable(f"{host} should have cards, but {error}") from None
        return ["cpu"], []
    failures = [Verdict(host, "failed", [str(fault)]) for fault in faults]
    return [*names, *(card.uuid for card in cards if card.uuid)], failures


def _measure(visits: list[_Visit], parallel: bool, rerun: bool) -> None:
    if not parallel:
        for visit in visits:
            visit.measure(rerun, among_others=False)
        return
    outcomes = [in_background(partial(each.measure, rerun, among_others=True)) for each in visits]
    wait(outcomes)
    for outcome in outcomes:
        outcome.result()


def _verdict(visit: _Visit, fleet: Fleet) -> Verdict:
    """Never an earlier night's, in place of one that was not kept."""
    assert visit.report
    with suppress(KeyError):
        card = fleet.cards[visit.card]
        if visit.saved_as and Path(card.latest.file).name == visit.saved_as.name:
            return judge(card, fleet.peers)
    run = run_of(visit.report)
    why = "a later run of it is in the history; check the clocks"
    why = why if visit.saved_as else "its report was not written"
    wrong = run.figures.status == "wrong_result"
    findings = [*filter(None, (run.figures.trouble, why))]
    return Verdict(visit.card, "wrong_result" if wrong else "failed", findings, latest=run)
