"""The Python interface. `docs/python.md` describes it, and `import figbench` offers it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from os import PathLike
from pathlib import Path
from typing import Any

from figbench.defaults import DEFAULT_TIMEOUT
from figbench.plan.state import initial_state
from figbench.portable import Array
from figbench.publish.plots import diagram as diagram_plot
from figbench.publish.plots.canvas import Chart
from figbench.report.format import Report
from figbench.sources.frame import frame_of
from figbench.sources.source import Source, quietly
from figbench.spec.load import load
from figbench.spec.workload import Workload
from figbench.training import checkpoint, history, model
from figbench.training import train as training
from figbench.training.folder import curves_of
from figbench.training.lines import Lines
from figbench.training.model import Model
from figbench.training.request import Request
from figbench.training.sets import generated_set

Where = str | PathLike[str]


@dataclass(frozen=True)
class Training:
    """One seed's folder."""

    folder: Path
    history: history.History
    report: Report | None = None
    python: Sequence[str] = ()
    timeout: float = DEFAULT_TIMEOUT

    @cached_property
    def model(self) -> Model:
        """As it was after its best epoch."""
        return load_model(self.folder, python=self.python, timeout=self.timeout)

    def curves(self) -> Chart:
        return curves_of(self.history)

    def __repr__(self) -> str:
        return f"{self.folder}: {self.history.outcome}"


def train(
    workload: Where,
    *,
    backend: str,
    out: Where,
    data: Where | None = None,
    validation_data: Where | None = None,
    epochs: int | None = None,
    target_accuracy: float | None = None,
    min_accuracy: float | None = None,
    max_gap: float | None = None,
    batch: int | None = None,
    seed: int = 0,
    device: str | None = None,
    mode: str = "tuned",
    precision: str | None = None,
    resume: bool = False,
    force: bool = False,
    python: Sequence[str] = (),
    timeout: float = DEFAULT_TIMEOUT,
    quiet: bool = False,
) -> Training:
    """As `figbench train` does, for one seed. Accuracies are shares, such as 0.99."""
    request = Request(
        workload=str(workload),
        backend=backend,
        out=Path(out),
        device=device,
        mode=mode,
        precision=precision,
        batch=batch,
        data=Path(data) if data else None,
        validation_data=Path(validation_data) if validation_data else None,
        epochs=epochs,
        target_accuracy=target_accuracy,
        min_accuracy=min_accuracy,
        max_gap=max_gap,
        seed=seed,
        resume=resume,
        force=force,
        python=_several(python),
        timeout=timeout,
    )
    done = training.train(request, Lines((lambda _: None) if quiet else print), quietly)
    return Training(request.out, done.histories[request.out], done.report, request.python, timeout)


def load_training(folder: Where) -> Training:
    return Training(Path(folder), history.read(Path(folder)))


def load_model(
    path: Where, *, python: Sequence[str] = (), timeout: float = DEFAULT_TIMEOUT
) -> Model:
    """A checkpoint, or the best one in a training's folder."""
    return Model(checkpoint.read(Path(path)), Lines(print), quietly, _several(python), timeout)


def load_workload(workload: Where) -> Workload:
    """By its name or its TOML file."""
    return load(str(workload))


def load_data(workload: Where, data: Where | None = None) -> dict[str, tuple[Array, Array]]:
    """Each split's uint8 NHWC pictures and labels, as the workload sees them."""
    spec = load_workload(workload)
    if data is None:
        sets = {split: generated_set(spec, split) for split in ("train", "validation")}
        return {split: (each.pictures, each.labels) for split, each in sets.items()}
    with Source(Path(data)) as source:
        overview = source.overview(frame := frame_of(spec))
        splits = {name: source.read(name, frame) for name in overview.counts}
    for line in (*overview.notes, *(n for split in splits.values() for n in split.skip_notes())):
        print(line)
    return {name: split.stored.read() for name, split in splits.items()}


def native(workload: Where, backend: str, seed: int = 0) -> Any:
    """The framework's own model, with the initial weights that figbench would train from."""
    spec = load_workload(workload)
    return model.native(spec, initial_state(spec, seed).params, backend)


def diagram(workload: Where) -> Chart:
    """Of a workload, or of the one in a checkpoint or a training's folder."""
    path = Path(workload)
    is_model = path.suffix == ".safetensors" or (path / checkpoint.BEST).exists()
    spec = checkpoint.read(path).about.workload if is_model else load_workload(workload)
    return Chart(partial(diagram_plot.draw, spec))


def _several(words: Sequence[str]) -> Sequence[str]:
    return [words] if isinstance(words, str) else words
