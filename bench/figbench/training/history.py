"""Each epoch's figures, and what the tutorials make of them."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from figbench.errors import BadInput
from figbench.report.words import accuracy_text, counted
from figbench.spec.workload import Accuracy, Monitor
from figbench.storage import write
from figbench.user_files import read_text

NAME = "history.json"
MOST_BYTES = 2**28

Ending = Literal["epochs", "target", "stop"]
# Wider than any loss of float32 logits, and narrow enough to sum and plot.
Loss = Annotated[float, Meta(ge=-1e100, le=1e100)]


class Epoch(Struct, frozen=True):
    """`loss` is the mean of the training steps'. The other three are from after the epoch, without
    dropout or augmentation. `seconds` are of training alone."""

    epoch: Annotated[int, Meta(ge=1, le=2**60)]
    loss: Loss
    accuracy: Accuracy
    val_loss: Loss
    val_accuracy: Accuracy
    seconds: float


class History(Struct, frozen=True, kw_only=True):
    format: Literal[1] = 1
    settings: dict[str, str]
    """What must be the same for training to be resumed."""
    epochs: list[Epoch]
    ended: Ending | None = None

    @property
    def best(self) -> Epoch:
        """By validation accuracy, and then loss."""
        return max(self.epochs, key=lambda epoch: (epoch.val_accuracy, -epoch.val_loss))

    @property
    def overfitting(self) -> float:
        """The mean gap between the two accuracies, with each epoch weighted by its index."""
        gaps = self._gaps
        return fmean(gaps, range(len(gaps))) if len(gaps) > 1 else 0.0

    @property
    def underfitting(self) -> float:
        """The plain mean of the gap, under the tutorials' name for it."""
        return fmean(self._gaps)

    @property
    def title(self) -> str:
        return ", ".join(self.settings.get(name, "") for name in ("workload", "backend", "data"))

    @property
    def outcome(self) -> str:
        last, best = (accuracy_text(each.val_accuracy) for each in (self.epochs[-1], self.best))
        return (
            f"validation accuracy {last} after {counted(len(self.epochs), 'epoch')}, and at best "
            f"{best} after epoch {self.best.epoch}"
        )

    @property
    def _gaps(self) -> list[float]:
        return [abs(epoch.accuracy - epoch.val_accuracy) for epoch in self.epochs]

    def save(self, folder: Path) -> None:
        scores = {"overfitting": self.overfitting, "underfitting": self.underfitting}
        document = msgspec.to_builtins(self) | {"best_epoch": self.best.epoch, **scores}
        write(folder / NAME, msgspec.json.format(msgspec.json.encode(document)) + b"\n")


def read(path: Path) -> History:
    path = path / NAME if path.is_dir() else path
    try:
        history = msgspec.json.decode(read_text(path, MOST_BYTES), type=History)
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadInput(f"{path} is not a training history of format 1: {error}") from None
    if not history.epochs:
        raise BadInput(f"{path} has no epochs")
    return history


def deserves_checkpoint(epochs: Sequence[Epoch], monitor: Monitor) -> bool:
    """The tutorials' rule, for the last of the epochs."""
    *earlier, last = epochs
    record = max([monitor.min_accuracy, *(epoch.accuracy for epoch in earlier)])
    return last.accuracy > record and abs(last.accuracy - last.val_accuracy) <= monitor.max_gap
