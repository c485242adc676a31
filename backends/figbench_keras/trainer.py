"""Driving a compiled model through `fit`, whatever the mode or engine."""

from collections.abc import Callable
from typing import Any

import keras

from figbench.backend.interface import Precision, Trainer
from figbench.errors import Unavailable
from figbench.plan.state import State


def prepare_keras(engine: str, precision: Precision) -> None:
    found = (keras.config.backend(), keras.config.floatx(), keras.config.image_data_format())
    if found != (engine, "float32", "channels_last"):
        raise Unavailable(
            f"something in this Python, such as a sitecustomize, sets Keras to {', '.join(found)}."
        )
    keras.config.set_dtype_policy("mixed_bfloat16" if precision == "bf16" else "float32")


class KerasTrainer(Trainer):
    def __init__(self, compiled_model: Any, slot_count: int) -> None:
        self._model = compiled_model
        self._params = compiled_model.trainable_weights
        # An optimizer lists its slots last, those of one parameter together.
        compiled_model.optimizer.build(self._params)
        slots = compiled_model.optimizer.variables[-slot_count * len(self._params) :]
        self._slots = [slots[k::slot_count] for k in range(slot_count)]

    def load(self, state: State) -> None:
        for variables, arrays in zip(
            (self._params, *self._slots), (state.params, *state.slots), strict=True
        ):
            for variable, array in zip(variables, arrays, strict=True):
                variable.assign(array)
        self._model.optimizer.iterations.assign(state.steps_taken)

    def read(self) -> State:
        params, *slots = (
            [variable.numpy() for variable in variables]
            for variables in (self._params, *self._slots)
        )
        return State(params, slots, int(self._model.optimizer.iterations.numpy()))

    def _fit(self, data: Any, ready: Callable[[], None], metric: str) -> float:
        start = keras.callbacks.LambdaCallback(
            on_train_batch_begin=lambda batch, logs: ready() if batch == 0 else None
        )
        history = self._model.fit(data, shuffle=False, verbose=0, callbacks=[start])
        # Reading it waits for the last call of the step, all of whose results come at once.
        return float(history.history[metric][0])
