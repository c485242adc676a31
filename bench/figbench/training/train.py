"""A whole `train`: its seeds one after another, and the report of their time to a goal."""

from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from figbench import __version__
from figbench.errors import BadInput, Unavailable
from figbench.machine.host import describe_host
from figbench.machine.lock import holding
from figbench.measure.cell import Cell
from figbench.measure.launcher import Launcher
from figbench.measure.limits import require_room_on_host, why_too_large
from figbench.measure.single import launcher_for
from figbench.measure.subject import Subject
from figbench.report.file import encode, read
from figbench.report.format import Goal, Report, Result, size_of
from figbench.report.words import now
from figbench.sources.source import Progress
from figbench.spec.load import load
from figbench.storage import exclusively, require_writable, writable_cache, write
from figbench.training import folder
from figbench.training.attempt import Attempt, Course, Observer
from figbench.training.checkpoint import LAST
from figbench.training.history import History
from figbench.training.request import Request
from figbench.training.sets import choose_sets
from figbench.worker.messages import Window
from figbench.worker.timing import METHOD


@dataclass(frozen=True)
class Trained:
    histories: dict[Path, History]
    """By each seed's folder."""
    report: Report | None


def train(request: Request, observer: Observer, progress: Progress) -> Trained:
    how = (request.device, request.mode, request.precision, request.timeout)
    launcher = launcher_for(request.backend, request.python, *how)
    earlier = folder.written_in(request.out)
    if earlier and not (request.resume or request.force):
        raise BadInput(f"{earlier[0]} exists. Pass --resume to go on, or --force to start again.")
    with writable_cache(observer.say):
        course = _course(request, launcher, observer, progress)
        require_writable(request.out)
        with exclusively(request.out, "another training"):
            attempts = _attempts(request, course)
            with holding(launcher.device, observer.say):
                return _run(request, course, attempts, observer, [] if request.resume else earlier)


def _course(request: Request, launcher: Launcher, observer: Observer, progress: Progress) -> Course:
    own, workload = load(request.workload), load(request.workload, request.batch)
    rules = {"min_accuracy": request.min_accuracy, "max_gap": request.max_gap}
    monitor = replace(workload.monitor, **{k: v for k, v in rules.items() if v is not None})
    sets = choose_sets(
        replace(workload, monitor=monitor),
        request.data,
        request.validation_data,
        launcher.device if launcher.mode == "tuned" else None,
        progress,
        observer.say,
    )
    workload, validation, goal = sets.workload, sets.validation, None
    require_room_on_host(workload, describe_host())
    if reason := why_too_large(workload, launcher.mode, launcher.device):
        raise Unavailable(f"{workload.name}: {reason}")
    if request.target_accuracy:
        goal = Goal(request.target_accuracy, validation.digest, len(validation.labels))
    epochs = request.epochs or workload.epochs
    window, size = Window(workload.steps_per_epoch, epochs), size_of(own, workload.batch)
    subject = Subject(workload, size, request.seed, window, brought=sets.brought, goal=goal)
    return Course(subject, launcher, sets, epochs, request.out)


def _attempts(request: Request, course: Course) -> list[Attempt]:
    several = request.seeds > 1
    attempts = [
        Attempt(course, seed, request.out / f"seed-{seed}" if several else request.out)
        for seed in range(request.seed, request.seed + request.seeds)
    ]
    if request.resume:
        begun = {path.parent for path in folder.written_in(request.out) if path.name == LAST}
        # Or a report could lose the seeds that did badly.
        if others := sorted(begun - {attempt.folder for attempt in attempts}):
            raise BadInput(f"--resume: --seed and --seeds leave out the training in {others[0]}")
        for attempt in attempts:
            attempt.resume()
    return attempts


def _run(
    request: Request, course: Course, attempts: list[Attempt], observer: Observer, stale: list[Path]
) -> Trained:
    def make_room() -> None:
        while stale:
            stale.pop().unlink(missing_ok=True)

    starts, histories, report = [now()], {}, None
    if request.resume and (request.out / folder.REPORT).exists():
        earlier = read(request.out / folder.REPORT)
        starts = [earlier.started, *earlier.resumed, *starts]
    subject, launcher, validation = course.subject, course.launcher, course.sets.validation
    observer.say(
        f"Training {subject.workload.name} with {launcher.installation.name} on "
        f"{launcher.device.name} at {launcher.precision}: {subject.origin}, and "
        f"{len(validation.labels):,} {validation.name} to judge it"
    )
    for attempt in attempts:
        attempt.run(observer, make_room)
        histories[attempt.folder] = attempt.history
        if results := [each.result for each in attempts if each.result]:
            report = Report(
                schema=1,
                figbench=__version__,
                method=METHOD,
                started=starts[0],
                resumed=starts[1:],
                command=request.command(launcher, subject.workload.batch, course.epochs),
                complete=len(results) == len(attempts),
                until=None,
                host=describe_host(),
                device=launcher.device,
                ceilings=[],
                results=[_pooled(course, results)],
                workloads=[subject.workload],
            )
            write(request.out / folder.REPORT, encode(report))
        if attempt.stopped:
            break
    return Trained(histories, report)


def _pooled(course: Course, results: list[Result]) -> Result:
    checks = [result.check for result in results if result.check]
    check = replace(
        checks[0],
        seconds=sum(each.seconds for each in checks),
        findings=[found for each in checks for found in each.findings],
    )
    repeats = [repeat for result in results for repeat in result.repeats]
    cell = Cell(course.subject, course.launcher)
    cell.restore(replace(results[0], repeats=repeats, check=check))
    return cell.result()
