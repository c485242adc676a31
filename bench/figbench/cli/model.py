"""What `figbench evaluate`, `predict` and `draw` print and write."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from figbench.cli.output import picture_path
from figbench.cli.sources import bar
from figbench.cli.text import Plainly, print_table, say
from figbench.defaults import DEFAULT_TIMEOUT
from figbench.publish.plots.canvas import Chart
from figbench.report.words import accuracy_text, counted, printable
from figbench.training import checkpoint
from figbench.training.evaluation import Evaluation
from figbench.training.model import Model, Prediction

FORMAT = 1


def opened_model(
    path: Path, python: Sequence[str] | None = None, timeout: float = DEFAULT_TIMEOUT
) -> Model:
    model = Model(checkpoint.read(path), Plainly(), bar, python or (), timeout)
    say(printable(f"Using {model!r}"))
    return model


def show_evaluation(found: Evaluation, as_json: bool) -> None:
    counts = np.bincount(found.labels, minlength=len(found.classes)).tolist()
    wrong = np.bincount(found.labels[found.wrong], minlength=len(found.classes)).tolist()
    if as_json:
        document = {
            "format": FORMAT,
            "data": found.data,
            "backend": found.backend,
            "count": sum(counts),
            "wrong": sum(wrong),
            "accuracy": found.accuracy,
            "accuracy_interval": found.interval,
            "loss": found.loss,
            "classes": found.classes,
            "class_counts": counts,
            "class_wrong": wrong,
            "notes": found.notes,
        }
        print(json.dumps(document, indent=2))
        return
    low, high = map(accuracy_text, found.interval)
    print(f"Accuracy: {found!r}")
    print(
        f"{counted(sum(wrong), 'mistake')}; 95% interval {low} to {high}; loss {found.loss:.4f}\n"
    )
    rows = [
        (printable(name), f"{count:,}", f"{missed:,}", accuracy_text(1 - missed / count))
        for name, count, missed in zip(found.classes, counts, wrong, strict=True)
        if count
    ]
    print_table(("class", "pictures", "wrong", "accuracy"), rows, text=["class"])
    for note in found.notes:
        print(note)


def draw_evaluation(found: Evaluation, confusion: Path | None, mistakes: Path | None) -> None:
    for path, chart in ((confusion, found.confusion_matrix), (mistakes, found.mistakes)):
        if path:
            chart().save(path)
            say(f"Wrote {path}")


def show_predictions(predictions: list[Prediction], classes: list[str], as_json: bool) -> None:
    if as_json:
        records = [
            {
                "file": p.file,
                "label": p.label,
                "class": p.name,
                "probabilities": p.probabilities.tolist(),
            }
            for p in predictions
        ]
        print(json.dumps({"format": FORMAT, "classes": classes, "predictions": records}, indent=2))
        return
    rows = [
        (printable(p.file or ""), printable(p.name), f"{p.probability:.1%}") for p in predictions
    ]
    print_table(("file", "class", "probability"), rows, text=["file", "class"])


def write_chart(chart: Chart, out: Path, force: bool) -> None:
    chart.save(picture_path(out, force))
    print(f"Wrote {out}")
