"""The folder of one seed's training: what is written there, and the files that steer it."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from figbench.publish.plots import curves
from figbench.publish.plots.canvas import Chart
from figbench.training.history import Epoch, History

REPORT, CURVES, LOGS = "report.json", "curves.png", "tensorboard"
PAUSE_SECONDS = 0.2
_OURS = re.compile(r"(history|report)\.json|curves\.png|(best|last|epoch-\d+)\.safetensors")
_TAGS = {
    "loss": "loss/training",
    "val_loss": "loss/validation",
    "accuracy": "accuracy/training",
    "val_accuracy": "accuracy/validation",
    "seconds": "seconds/training",
}


def written_in(folder: Path) -> list[Path]:
    """What an earlier training left, in the folder and in its seeds' folders."""
    found = []
    for each in (folder, *folder.glob("seed-[0-9]*/")):
        found += [path for path in each.glob("*") if _OURS.fullmatch(path.name)]
        found += _logs_in(each)
    return sorted(found)


def _logs_in(folder: Path) -> list[Path]:
    return [*(folder / LOGS).glob("events.out.tfevents.*.figbench")]


@contextmanager
def tensorboard(folder: Path, earlier: list[Epoch]) -> Iterator[Callable[[Epoch], None]]:
    """The log starts afresh, since a killed run's may be ahead of where it is resumed."""
    from tensorboardX import SummaryWriter  # slow to import

    def log(epoch: Epoch) -> None:
        for field, tag in _TAGS.items():
            writer.add_scalar(tag, getattr(epoch, field), epoch.epoch)
        writer.flush()

    for stale in _logs_in(folder):
        stale.unlink()
    with SummaryWriter(str(folder.absolute() / LOGS), filename_suffix=".figbench") as writer:
        for epoch in earlier:
            log(epoch)
        yield log


def curves_of(history: History) -> Chart:
    columns = {name: [getattr(epoch, name) for epoch in history.epochs] for name in _TAGS}
    scores = (history.overfitting, history.underfitting)
    return Chart(lambda: curves.draw(history.title, columns, history.best.epoch, *scores))


class Steering:
    """A file called `stop` or `pause`, perhaps with `.txt`, in any of some folders."""

    def __init__(self, *folders: Path) -> None:
        self._folders = folders

    def _files(self, word: str) -> list[Path]:
        names = (word, f"{word}.txt")
        return [p for folder in self._folders for p in folder.glob("*") if p.name.lower() in names]

    def take_stop(self) -> bool:
        """The file goes, so that it does not stop the next training too."""
        for file in (files := self._files("stop")):
            file.unlink(missing_ok=True)
        return bool(files)

    def pause(self, show: Callable[[Path], None]) -> bool:
        """Whether there was one. It ends when its file goes, or a stop file comes."""
        if not (files := self._files("pause")):
            return False
        show(files[0])
        while self._files("pause") and not self._files("stop"):
            time.sleep(PAUSE_SECONDS)
        return True
