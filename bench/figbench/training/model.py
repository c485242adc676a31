"""A trained model, and what can be done with it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from os import PathLike
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from figbench.backend import registry
from figbench.defaults import DEFAULT_TIMEOUT
from figbench.errors import BadInput, Unavailable, unknown
from figbench.machine.lock import holding
from figbench.measure.launcher import Listener
from figbench.measure.single import answer, launcher_for
from figbench.portable import Array, Stream
from figbench.publish.plots import features
from figbench.publish.plots.canvas import Chart
from figbench.reference import inference
from figbench.sources import matching
from figbench.sources.frame import frame_of
from figbench.sources.listing import some
from figbench.sources.source import Progress, Source, quietly
from figbench.sources.unlabelled import Pictures, read_unlabelled
from figbench.spec.layers import Conv, ReLU, shape_text
from figbench.spec.workload import Workload
from figbench.storage import writable_cache
from figbench.training.checkpoint import Checkpoint
from figbench.training.evaluation import Evaluation
from figbench.training.sets import Labelled, generated_set, held_and_kept, labelled
from figbench.worker.messages import Done, Predict, Predicted, Serve, Tensor

SENT_BYTES = 2**24
MOST_FEATURE_LAYERS = 12


@dataclass(frozen=True)
class Prediction:
    file: str | None
    label: int
    name: str
    probabilities: Array
    """Of each class."""

    @property
    def probability(self) -> float:
        return float(self.probabilities[self.label])


class Model:
    def __init__(
        self,
        checkpoint: Checkpoint,
        listener: Listener,
        progress: Progress = quietly,
        python: Sequence[str] = (),
        timeout: float = DEFAULT_TIMEOUT,
    ) -> None:
        self.about, self.workload = checkpoint.about, checkpoint.about.workload
        self.classes, self.params = checkpoint.about.class_names, checkpoint.state.params
        self._offset, self._listener, self._progress = checkpoint.offset, listener, progress
        self._python, self._timeout = python, timeout

    def __repr__(self) -> str:
        about = self.about
        return f"{about.workload.name} after epoch {about.epoch} on {about.data}"

    def evaluate(
        self,
        data: str | PathLike[str] | None = None,
        *,
        split: str | None = None,
        sample: int | None = None,
        seed: int = 0,
        backend: str | None = None,
        device: str | None = None,
        precision: str | None = None,
    ) -> Evaluation:
        """On the validation split, or else the only one, with the backend that trained it."""
        with writable_cache(self._listener.say):
            found, notes = self._labelled(Path(data) if data else None, split)
        pictures, labels, name = found.pictures, found.labels, found.name
        if found.digest == self.about.source_digest:
            held, kept = held_and_kept(len(labels))
            unseen = self.about.held_out and split != "train"
            name = f"held-out {name}" if unseen else f"{name} that it was trained on"
            if self.about.held_out:
                pictures, labels = (each[held if unseen else kept] for each in (pictures, labels))
        if sample is not None:
            if not 0 < sample <= len(labels):
                raise BadInput(
                    f"expected a sample of 1 to {len(labels):,} pictures, got {sample:,}"
                )
            chosen = Stream("sample", seed).permutation(len(labels))[:sample]
            name = f"sampled from {len(labels):,} {name}"
            pictures, labels = pictures[chosen], labels[chosen]
        backend = backend or self.about.backend
        logits = self._logits(pictures, backend, device, precision)
        return Evaluation(logits, labels, pictures, self.classes, name, backend, notes)

    def predict(
        self,
        pictures: Pictures,
        *,
        backend: str | None = None,
        device: str | None = None,
        precision: str | None = None,
    ) -> list[Prediction]:
        """Without a backend, in NumPy: that needs no framework, and is sooner done for a few."""
        files, arrays = read_unlabelled(pictures, frame_of(self.workload), self._listener.say)
        if backend:
            logits = self._logits(arrays, backend, device, precision)
        elif device or precision:
            raise BadInput("a device or a precision needs a backend")
        else:
            logits = inference.logits(self.workload, self.params, self._offset, arrays, np.float32)
        probabilities = np.exp(inference.log_probabilities(logits.astype(np.float64)))
        labels = probabilities.argmax(axis=1).tolist()
        return [*map(Prediction, files, labels, [self.classes[n] for n in labels], probabilities)]

    def scaled(self, pictures: Pictures) -> Array:
        """float32 NHWC, resized and normalised as the first layer sees them."""
        _, arrays = read_unlabelled(pictures, frame_of(self.workload), self._listener.say)
        scaled: Array = (arrays - self._offset) / np.float32(255)
        return scaled

    def native(self, backend: str) -> Any:
        return native(self.workload, self.params, backend)

    def feature_maps(self, picture: Pictures, layers: Iterable[int] = ()) -> Chart:
        """Of every convolution, after any ReLU; or of the layers with these numbers."""
        files, arrays = read_unlabelled(picture, frame_of(self.workload), self._listener.say)
        if len(arrays) > 1:
            raise BadInput(f"feature maps are of one picture, not {len(arrays):,}")
        nodes, numbers = self.workload.nodes, [*layers] or [*self._convolutions()]
        having = [n for n, node in enumerate(nodes, start=1) if len(node.output_shape) == 3]
        if not numbers or not {*numbers} <= {*having} or len(numbers) > MOST_FEATURE_LAYERS:
            known = ", ".join(map(str, having)) or "none"
            raise BadInput(f"name 1 to {MOST_FEATURE_LAYERS} of the layers that have maps: {known}")
        outputs = [*inference.outputs(self.workload, self.params, self.scaled(arrays))]
        maps = {
            f"layer {n} ({nodes[n - 1].layer.kind}), {shape_text(each.shape)}": each
            for n in numbers
            for each in outputs[n - 1]
        }
        name = self.predict(arrays)[0].name
        title = f"{Path(files[0] or 'a picture').name}, which {self.workload.name} takes for {name}"
        return Chart(partial(features.draw, arrays[0], maps, title))

    def _convolutions(self) -> Iterator[int]:
        layers = self.workload.layers
        for number, (layer, after) in enumerate(pairwise(layers), start=1):
            if isinstance(layer, Conv):
                yield number + isinstance(after, ReLU)

    def _labelled(self, path: Path | None, split: str | None) -> tuple[Labelled, list[str]]:
        if path is None:
            if not self.about.generated:
                raise BadInput(f"the model was trained on {self.about.data}; name the data to use")
            if split not in (None, "train", "validation"):
                raise BadInput(unknown("split", split or "", ("train", "validation")))
            return generated_set(self.workload, split or "validation"), []
        frame = frame_of(self.workload)
        with Source(path, self._progress) as source:
            overview = source.overview(frame)
            split = split or overview.split_to_judge
            source.require_split(split, frame)
            if overview.classes and self.about.classes not in (None, overview.classes):
                theirs, ours = some(overview.classes, 10), some(self.classes, 10)
                raise BadInput(f"{path} has the classes {theirs}, but the model has {ours}")
            matching.require_named_classes_fit(source, overview, self.workload)
            found = source.read(split, frame)
        matching.require_labels_fit(source, overview, found, self.workload, whole=False)
        which = f"{split} " * (split != "train")
        notes = [*overview.notes, *found.skip_notes()]
        return labelled(found, f"{which}pictures from {source.name}"), notes

    def _logits(
        self, pictures: Array, backend: str, device: str | None, precision: str | None
    ) -> Array:
        # Stock mode needs no compiler.
        mode = "stock" if "stock" in registry.find(backend).trainers else "tuned"
        launcher = launcher_for(backend, self._python, device, mode, precision, self._timeout)
        task = Serve(
            self.workload, [*map(Tensor.of, self.params)], Tensor.of(self._offset), len(pictures)
        )
        label = f"Predicting with {backend} on {launcher.device.name} at {launcher.precision}"
        step, parts = max(1024, SENT_BYTES // pictures[0].size), []
        with (
            writable_cache(self._listener.say),
            holding(launcher.device, self._listener.say),
            self._progress(label, len(pictures)) as advance,
            launcher.working(task, self._listener) as (worker, first),
        ):
            answer(first, Done)
            for start in range(0, len(pictures), step):
                order = Predict(Tensor.of(pictures[start : start + step]))
                parts.append(answer(worker.ask(order), Predicted).logits.array)
                advance(len(parts[-1]))
        return np.concatenate(parts)


def native(workload: Workload, params: list[Array], backend: str) -> Any:
    if not (target := registry.find(backend).native):
        raise Unavailable(f"The {backend} backend has no native model.")
    try:
        return resolve_name(target)(workload, params)
    except ModuleNotFoundError as error:
        raise Unavailable(f"a native model needs {error.name} installed in this Python") from None
