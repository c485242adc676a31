"""A training's progress as a line for each epoch."""

from collections.abc import Callable

from figbench.report.words import accuracy_text, figure
from figbench.training.history import Epoch


class Lines:
    def __init__(self, write: Callable[[str], None], name_seeds: bool = False) -> None:
        self._write, self._name_seeds = write, name_seeds
        self.label = ""

    def say(self, line: str) -> None:
        self._write(line)

    def stage(self, name: str) -> None:
        pass

    def starting(self, seed: int, epoch: int, epochs: int) -> None:
        self.label = f"seed {seed}, " * self._name_seeds + f"epoch {epoch}/{epochs}"

    def finished(self, epoch: Epoch, saved: str | None) -> None:
        self.say(
            f"{self.label}: loss {epoch.loss:.4f}, accuracy {accuracy_text(epoch.accuracy)}; "
            f"validation {epoch.val_loss:.4f}, {accuracy_text(epoch.val_accuracy)}; "
            f"{figure(epoch.seconds)} s" + f"; saved {saved}" * bool(saved)
        )
