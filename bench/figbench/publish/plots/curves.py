"""Accuracy and loss over the epochs of a training."""

from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from figbench.publish.plots.canvas import COLOURS, caption, label, panels


def draw(
    title: str,
    columns: Mapping[str, Sequence[float]],
    best_epoch: int,
    overfitting: float,
    underfitting: float,
) -> Figure:
    figure, both = panels(2, across=2, width=4, height=3.2)
    figure.suptitle(label(title, 110))
    epochs = range(1, len(columns["loss"]) + 1)
    for axes, name in zip(both, ("accuracy", "loss"), strict=True):
        marker = "." if len(epochs) < 40 else ""
        axes.plot(epochs, columns[name], marker=marker, color=COLOURS[0], label="training")
        axes.plot(
            epochs, columns[f"val_{name}"], marker=marker, color=COLOURS[1], label="validation"
        )
        axes.axvline(best_epoch, color="0.7", linestyle=":", label="best epoch")
        axes.set(xlabel="epoch", ylabel=name)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    both[0].yaxis.set_major_formatter(PercentFormatter(1))
    both[0].legend(frameon=False)
    both[1].set_ylim(bottom=0)
    caption(
        figure,
        [
            f"Over-fitting score {overfitting:.4f}, under-fitting score {underfitting:.4f}: the "
            "mean gap between the accuracies, with and without more weight on later epochs.",
            "Only the training loss is with dropout and augmentation.",
        ],
    )
    return figure
