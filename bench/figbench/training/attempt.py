"""One seed's training, from its start or from where it was left."""

import math
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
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
from figbench.measure.subject import Subject
from figbench.portable import Stream
from figbench.report import format as report
from figbench.training import checkpoint, folder
from figbench.training.checkpoint import BEST, LAST, About, Checkpoint
from figbench.training.history import Ending, Epoch, History, deserves_checkpoint
from figbench.training.request import answer, error_for
from figbench.training.scores import Scores
from figbench.training.sets import Sets
from figbench.worker import messages
from figbench.worker.messages import Checked, Done, Read, Snapshot, Tensor, Train, Trained

MOST_SCORED = 5000
"""Of the training pictures, for the training accuracy."""
SAVED_BYTES_A_SECOND = 10_000_000
"""On a card an epoch can take less time than saving its state, so not every one is saved."""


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
        self._steering = folder.Steering(course.out, place)

    def resume(self) -> None:
        if not (path := self.folder / LAST).exists():
            return
        try:
            progress = msgspec.json.decode(checkpoint.read(path).progress, type=_Progress)
        except msgspec.DecodeError:
            raise BadInput(f"--resume: {path} does not say how its training stood") from None
        then, now = progress.history.settings, self.history.settings
        for name in now:
            if then.get(name) != now[name]:
                raise BadInput(f"--resume: {name} was {then.get(name)} and is now {now[name]}")
        self.history, self.result = progress.history, progress.result

    def run(self, observer: Observer) -> None:
        if self._ending():
            self.history = replace(self.history, ended=self._ending())
            self._show()
            return
        course, subject, self.result = self._course, self._course.subject, None
        self.history = replace(self.history, ended=None)
        self.folder.mkdir(exist_ok=True)
        cell, watch = Cell(subject, course.launcher), Watch(course.launcher.device)
        with course.launcher.working(self._task(), observer, data=subject.stored) as (
            worker,
            first,
        ):
            observer.stage("comparing with the reference")
            if failure := cell.check(checked := answer(first, Checked)):
                raise error_for(failure)
            if earlier := len(self.history.epochs):
                state = checkpoint.read(self.folder / LAST, with_slots=True).state
                answer(worker.ask(Snapshot.of(state)), Done)
                del state
                observer.say(f"Resuming after epoch {earlier}")
            watch.open(worker.pid)
            last, paused = self._train(worker, watch, observer)
            watch.close()
            if self._goal and self.history.ended != "stop":
                broken = "it was resumed" if earlier else "it was paused" if paused else None
                cell.repeats.append(self._repeat(checked, last, watch, earlier, broken))
                self.result = cell.result()
            self._save(worker, LAST)
        self._show()

    def _task(self) -> Train:
        subject, validation = self._course.subject, self._course.sets.validation
        dataset = training_set(self._workload, subject.stored)
        sample = Stream("scored").permutation(len(dataset.labels))[:MOST_SCORED]
        self._offset, self._labels = dataset.offset, (dataset.labels[sample], validation.labels)
        scored = [*map(Tensor.of, (dataset.pictures[sample], validation.pictures))]
        return Train(self._workload, self._course.launcher.mode, self._seed, subject.seed, scored)

    def _train(self, worker: Worker, watch: Watch, observer: Observer) -> tuple[Trained, bool]:
        """The last epoch, and whether there was a pause."""

        def show(pause_file: Path) -> None:
            self._save(worker, LAST)
            self._show()
            curves = self.folder / folder.CURVES
            observer.say(
                f"Paused, with the curves so far in {curves}. To go on, delete {pause_file}"
            )

        state_bytes = 4 * self._workload.parameter_count * (1 + self._workload.optimizer.slots)
        paused, saved_at = False, monotonic()
        with folder.tensorboard(self.folder, self.history.epochs) as log:
            while True:
                number = len(self.history.epochs)
                observer.starting(self._seed, number + 1, self._course.epochs)
                trained = answer(worker.ask(messages.Epoch(number), watch), Trained)
                self.history.epochs.append(epoch := self._figures(number + 1, trained))
                saved = None
                if deserves_checkpoint(self.history.epochs, self._workload.monitor):
                    self._save(worker, saved := f"epoch-{epoch.epoch:03}.safetensors")
                if self.history.best is epoch:
                    self._save(worker, BEST)
                ended = self._ending()
                if not ended and monotonic() - saved_at >= state_bytes / SAVED_BYTES_A_SECOND:
                    self._save(worker, LAST)
                    saved_at = monotonic()
                self.history.save(self.folder)
                log(epoch)
                observer.finished(epoch, saved)
                paused |= not ended and self._steering.pause(show)
                if ended := ended or ("stop" if self._steering.take_stop() else None):
                    self.history = replace(self.history, ended=ended)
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

    def _save(self, worker: Worker, name: str) -> None:
        state = answer(worker.ask(Read(with_slots=name == LAST)), Snapshot).state
        about = About(
            workload=self._workload,
            classes=self._course.sets.classes,
            backend=self._course.launcher.installation.name,
            epoch=len(self.history.epochs),
            steps_taken=state.steps_taken,
            data=str(self._course.subject.origin),
            generated=self._course.sets.brought is None,
            source_digest=self._course.sets.source_digest or self._course.subject.digests.data,
        )
        progress = (
            msgspec.json.encode(_Progress(self.history, self.result)) if name == LAST else b""
        )
        Checkpoint(about, self._offset, state, progress.decode()).save(self.folder / name)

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
        unmeasured = (
            card.missing.get("energy_joules") if card else "only a card's energy is measured"
        )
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
        subject, launcher, validation = (
            self._course.subject,
            self._course.launcher,
            self._course.sets.validation,
        )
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
