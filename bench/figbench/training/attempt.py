"""One seed's training, from its start or from where it was left."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Protocol

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from figbench.data.dataset import training_set
from figbench.errors import BadInput
from figbench.machine.host import usable_cores
from figbench.machine.watch import Watch
from figbench.measure.cell import DIVERGED, Cell
from figbench.measure.launcher import Launcher, Listener
from figbench.measure.process import Worker
from figbench.measure.single import answer, error_for
from figbench.measure.subject import Subject
from figbench.portable import Stream
from figbench.report import format as report
from figbench.report.summary import NO_CARD_NO_ENERGY
from figbench.training import checkpoint, folder
from figbench.training.checkpoint import LAST, About, Checkpoint
from figbench.training.history import NAME, Ending, Epoch, History
from figbench.training.keeper import Keeper
from figbench.training.scores import Scores
from figbench.training.sets import Sets
from figbench.worker import messages
from figbench.worker.messages import Checked, Done, Read, Snapshot, Tensor, Train, Trained

MOST_SCORED = 5000
"""Of the training pictures, for the training accuracy."""


class Observer(Listener, Protocol):
    def starting(self, seed: int, epoch: int, epochs: int) -> None: ...

    def finished(self, epoch: Epoch, saved: str | None) -> None: ...


@dataclass(frozen=True)
class Course:
    """What all the seeds of one command share."""

    subject: Subject
    launcher: Launcher
    sets: Sets
    epochs: int
    out: Path


class _Progress(Struct, frozen=True):
    history: History
    result: report.Result | None
    """Of an attempt at a goal that has run its course."""


class Attempt:
    def __init__(self, course: Course, seed: int, place: Path) -> None:
        self._course, self._seed, self.folder = course, seed, place
        self._workload, self._goal = course.subject.workload, course.subject.goal
        self.history = History(settings=self._settings(), epochs=[])
        self.result: report.Result | None = None
        self.stopped = False
        self._steering = folder.Steering(course.out, place)

    def resume(self) -> None:
        if (path := self.folder / LAST).exists():
            try:
                progress = msgspec.json.decode(checkpoint.read(path).progress, type=_Progress)
            except (msgspec.DecodeError, RecursionError):
                raise BadInput(f"--resume: {path} does not say how its training stood") from None
        elif (self.folder / NAME).exists():
            raise BadInput(f"--resume: {path} is missing. Pass --force alone to start again.")
        else:
            return
        then, now = progress.history.settings, self.history.settings
        for name in now:
            if then.get(name) != now[name]:
                raise BadInput(f"--resume: {name} was {then.get(name)} and is now {now[name]}")
        if (done := len(progress.history.epochs)) > self._course.epochs:
            raise BadInput(
                f"--resume: {self.folder} has had {done} epochs; pass --epochs {done} or more"
            )
        self.history, self.result = progress.history, progress.result

    def run(self, observer: Observer, make_room: Callable[[], None]) -> None:
        """`make_room` is called once the backend has shown that it works."""
        if ended := self._ending():
            self.history = replace(self.history, ended=ended)
            self._show()
            return
        subject, launcher = self._course.subject, self._course.launcher
        earlier = len(self.history.epochs)
        self.history, self.result = replace(self.history, ended=None), None
        cell, watch, task = Cell(subject, launcher), Watch(launcher.device), self._task()
        with launcher.working(task, observer, data=subject.stored) as (worker, first):
            observer.stage("comparing with the reference")
            if failure := cell.check(checked := answer(first, Checked)):
                raise error_for(failure)
            make_room()
            self.folder.mkdir(exist_ok=True)
            keeper = Keeper(self.folder, self._workload, partial(self._current, worker))
            if earlier:
                state = checkpoint.read(self.folder / LAST, with_slots=True).state
                answer(worker.ask(Snapshot.of(state)), Done)
                del state
                keeper.forget_after(earlier)
                observer.say(f"Resuming after epoch {earlier}")
            with folder.tensorboard(self.folder, self.history.epochs) as log:
                watch.open(worker.pid)
                last, paused = self._train(worker, watch, keeper, observer, log)
                watch.close()
            if self._goal and self.history.ended != "stop":
                broken = "it was resumed" if earlier else "it was paused" if paused else None
                cell.repeats.append(self._repeat(checked, last, watch, earlier, broken))
                self.result = cell.result()
            keeper.save(self._progress())
        self._show()

    def _task(self) -> Train:
        subject, validation = self._course.subject, self._course.sets.validation
        dataset = training_set(self._workload, subject.stored)
        sample = Stream("scored").permutation(len(dataset.labels))[:MOST_SCORED]
        self._offset, self._labels = dataset.offset, (dataset.labels[sample], validation.labels)
        scored = [*map(Tensor.of, (dataset.pictures[sample], validation.pictures))]
        return Train(self._workload, self._course.launcher.mode, self._seed, subject.seed, scored)

    def _train(
        self,
        worker: Worker,
        watch: Watch,
        keeper: Keeper,
        observer: Observer,
        log: Callable[[Epoch], None],
    ) -> tuple[Trained, bool]:
        """The last epoch, and whether there was a pause."""

        def show(pause_file: Path) -> None:
            keeper.save(self._progress())
            self._show()
            curves = self.folder / folder.CURVES
            observer.say(f"Paused, with the curves in {curves}. To go on, delete {pause_file}")

        paused = False
        while True:
            number = len(self.history.epochs)
            observer.starting(self._seed, number + 1, self._course.epochs)
            trained = answer(worker.ask(messages.Epoch(number), watch), Trained)
            self.history.epochs.append(epoch := self._figures(number + 1, trained))
            saved, ended = keeper.consider(self.history), self._ending()
            if not ended:  # or else it is saved with its result
                if keeper.is_due:
                    keeper.save(self._progress())
                self.history.save(self.folder)
            log(epoch)
            observer.finished(epoch, saved)
            paused |= not ended and self._steering.pause(show)
            self.stopped = self._steering.take_stop()
            if ended or self.stopped:
                self.history = replace(self.history, ended=ended or "stop")
                return trained, paused

    def _figures(self, number: int, trained: Trained) -> Epoch:
        seen, unseen = map(Scores, (each.array for each in trained.logits), self._labels)
        if not all(map(math.isfinite, (trained.loss, unseen.loss))):
            raise error_for(DIVERGED)
        validation = (unseen.loss, unseen.accuracy)
        return Epoch(number, trained.loss, seen.accuracy, *validation, trained.seconds)

    def _ending(self) -> Ending | None:
        epochs = self.history.epochs
        if epochs and self._goal and epochs[-1].val_accuracy >= self._goal.accuracy:
            return "target"
        return "epochs" if len(epochs) >= self._course.epochs else None

    def _progress(self) -> str:
        return msgspec.json.encode(_Progress(self.history, self.result)).decode()

    def _current(self, worker: Worker, with_slots: bool) -> Checkpoint:
        state = answer(worker.ask(Read(with_slots)), Snapshot).state
        about = About(
            workload=self._workload,
            classes=self._course.sets.classes,
            backend=self._course.launcher.installation.name,
            epoch=len(self.history.epochs),
            steps_taken=state.steps_taken,
            data=str(self._course.subject.origin),
            generated=self._course.sets.brought is None,
            held_out=self._course.sets.held_out,
            source_digest=self._course.sets.source_digest or self._course.subject.digests.data,
        )
        return Checkpoint(about, self._offset, state)

    def _show(self) -> None:
        self.history.save(self.folder)
        folder.curves_of(self.history).save(self.folder / folder.CURVES)

    def _repeat(
        self, checked: Checked, last: Trained, watch: Watch, earlier: int, broken: str | None
    ) -> report.Repeat:
        """Its conditions are of this process's epochs, and its attempt of them all."""
        epochs, own = self.history.epochs, self.history.epochs[earlier:]
        whole = watch.conditions(timed_seconds=math.inf)
        card = whole.card
        unmeasured = card.missing.get("energy_joules") if card else NO_CARD_NO_ENERGY
        attempt = report.Attempt(
            self._seed,
            reached=self.history.ended == "target",
            epoch_seconds=[epoch.seconds for epoch in epochs],
            accuracies=[epoch.val_accuracy for epoch in epochs],
            wall_seconds=None if broken else whole.window_seconds,
            joules=card.energy_joules if card and not broken else None,
            reason=broken or unmeasured,
        )
        return report.Repeat(
            checked.compile_seconds,
            warmup_seconds=0,
            step_seconds=[epoch.seconds / self._workload.steps_per_epoch for epoch in own],
            losses=[epoch.loss for epoch in own],
            memory=watch.memory(last.allocator_peak_bytes),
            conditions=watch.conditions(sum(epoch.seconds for epoch in own)),
            attempt=attempt,
        )

    def _settings(self) -> dict[str, str]:
        subject, launcher = self._course.subject, self._course.launcher
        validation = self._course.sets.validation
        settings = {
            "workload": self._workload.name,
            "batch": self._workload.batch,
            "backend": launcher.installation.name,
            "mode": launcher.mode,
            "precision": launcher.precision,
            "device": launcher.device.name,
            "seed": self._seed,
            "target_accuracy": self._goal.accuracy if self._goal else "none",
            "data": subject.origin,
            "validation": f"{len(validation.labels):,} {validation.name}",
            "spec_digest": subject.digests.spec,
            "data_digest": subject.digests.data,
            "validation_digest": validation.digest,
        }
        if self._goal:  # whose time would otherwise mix two speeds
            settings |= launcher.installation.libraries
            settings["cores"] = len(usable_cores())
        return {name: str(value) for name, value in settings.items()}
