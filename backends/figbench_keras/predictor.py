"""The forward pass as a functional model, whatever the engine."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np

from figbench.backend.interface import Predictor, Serving
from figbench.backend.rewrite import SUBSAMPLE, rewritten
from figbench.backend.tracing import TraceGuard
from figbench.errors import Unavailable
from figbench.portable import Array
from figbench.spec.workload import Workload
from figbench_keras.layers import WarpAndScale, lower_natively
from figbench_keras.tuned_layers import Execution, lower


def native(engine: str, workload: Workload, params: list[Array]) -> Any:
    """It takes scaled NHWC pictures."""
    found = keras.config.backend(), keras.config.image_data_format()
    if found != (engine, "channels_last"):
        raise Unavailable(f"this model needs Keras on {engine} with channels_last, not {found}")
    nodes, _ = rewritten(workload, only=SUBSAMPLE)
    model = keras.Sequential([keras.Input(workload.input.shape), *map(lower_natively, nodes)])
    _assign(model, params)
    return model


def _assign(model: Any, params: Sequence[Array]) -> None:
    for variable, array in zip(model.trainable_weights, params, strict=True):
        variable.assign(array)


class KerasPredictor(Predictor):
    def __init__(self, serving: Serving, execution: Execution, lower: Any = lower) -> None:
        workload, tuned, self._guard = serving.workload, serving.mode == "tuned", TraceGuard()
        nodes, rewrites = rewritten(workload, only=None if tuned else SUBSAMPLE)
        pictures = keras.Input(workload.input.shape, workload.batch, dtype="uint8")
        x = WarpAndScale(serving.offset, self._guard)(pictures)
        for node in nodes:
            x = (lower(node, execution) if tuned else lower_natively(node))(x)
        self._model = keras.Model(pictures, keras.ops.cast(x, "float32"))
        if tuned:
            execution.compile(self._model)
        else:
            self._model.compile()
        whole = execution.whole_step if tuned else self._model.jit_compile
        self.choices = (*rewrites, "xla-forward" if whole else "graph-forward")

    def load(self, params: list[Array]) -> None:
        _assign(self._model, params)

    def predict(self, pictures: Array) -> Array:
        with self._guard.running([len(pictures)]):
            return np.asarray(self._model.predict_on_batch(pictures))
