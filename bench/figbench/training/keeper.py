"""Which checkpoints a training writes, and when."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from time import monotonic

from figbench.spec.workload import Workload
from figbench.training.checkpoint import BEST, LAST, Checkpoint
from figbench.training.history import History, deserves_checkpoint

SAVED_BYTES_A_SECOND = 10_000_000
"""On a card an epoch can take less time than saving its state, so not every one is saved."""


class Keeper:
    def __init__(
        self, folder: Path, workload: Workload, current: Callable[[bool], Checkpoint]
    ) -> None:
        """`current` reads the model as it is now, with or without the optimizer's state."""
        self._folder, self._monitor, self._current = folder, workload.monitor, current
        state_bytes = 4 * workload.parameter_count * (1 + workload.optimizer.slots)
        self._interval, self._due = state_bytes / SAVED_BYTES_A_SECOND, 0.0
        self._best: Checkpoint | None = None

    @property
    def is_due(self) -> bool:
        return monotonic() >= self._due

    def forget_after(self, epoch: int) -> None:
        """A killed training may have got further than where it is resumed."""
        for path in self._folder.glob("epoch-*.safetensors"):
            if (number := path.stem.removeprefix("epoch-")).isdigit() and int(number) > epoch:
                path.unlink()

    def consider(self, history: History) -> str | None:
        """The name under which the monitor kept the last epoch, if it did."""
        last, deserves = history.epochs[-1], deserves_checkpoint(history.epochs, self._monitor)
        if history.best is last:
            self._best = self._current(False)
        if not deserves:
            return None
        name = f"epoch-{last.epoch:03}.safetensors"
        self._current(False).save(self._folder / name)
        return name

    def save(self, progress: str) -> None:
        """The best goes only with the last, so that it is never of an epoch that is taken again."""
        if self._best:
            self._best.save(self._folder / BEST)
        replace(self._current(True), progress=progress).save(self._folder / LAST)
        self._best, self._due = None, monotonic() + self._interval
