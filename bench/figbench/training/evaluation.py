"""A model's predictions for labelled pictures."""

from dataclasses import dataclass
from functools import partial

from scipy.special import betaincinv

from figbench.portable import Array
from figbench.publish.plots import confusion, gallery
from figbench.publish.plots.canvas import Chart
from figbench.report.words import accuracy_text, counted
from figbench.training.scores import Scores


@dataclass(frozen=True, repr=False)
class Evaluation(Scores):
    pictures: Array
    classes: list[str]
    data: str
    """Which pictures, in words."""
    backend: str
    notes: list[str]

    @property
    def interval(self) -> tuple[float, float]:
        """Clopper and Pearson's, at 95%, for the accuracy on more pictures of the same kind."""
        right, wrong = len(self.labels) - len(self.wrong), len(self.wrong)
        low = betaincinv(right, wrong + 1, 0.025) if right else 0
        return float(low), float(betaincinv(right + 1, wrong, 0.975) if wrong else 1)

    def confusion_matrix(self) -> Chart:
        return Chart(partial(confusion.draw, self.confusion, self.classes, repr(self)))

    def mistakes(self, count: int = 24) -> Chart:
        """The wrong predictions of which the model was surest."""
        guesses, sureness, names = self.predicted, self.probabilities.max(axis=1), self.classes
        tiles = [
            (
                self.pictures[n],
                f"{names[self.labels[n]]}, taken for\n{names[guesses[n]]} ({sureness[n]:.0%})",
            )
            for n in self.wrong[: min(count, gallery.MOST_TILES)]
        ]
        title = f"{counted(len(self.wrong), 'mistake')} in {len(self.labels):,} {self.data}"
        title += f"; the {len(tiles)} surest" * (len(tiles) < len(self.wrong))
        return Chart(partial(gallery.draw, tiles, 6, title))

    def __repr__(self) -> str:
        return f"{accuracy_text(self.accuracy)} of {len(self.labels):,} {self.data}"
