"""The model, and the trainer that drives it through `fit`, whatever the engine."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from keras import ops

from figbench.backend import pooling
from figbench.backend.interface import Setup
from figbench.backend.rewrite import rewritten
from figbench.plan.schedule import Schedule
from figbench.plan.state import State
from figbench.portable import Array
from figbench_keras.layers import Batch, Dropout, Execution, lower
from figbench_keras.optimizers import lower_optimizer


class Network(keras.Model):
    """To `fit`, a batch is a group of steps, and each engine's `train_step` loops over it.

    With `steps_per_execution`, Keras would still slice and send every step's rows from the host.
    """

    def __init__(self, setup: Setup, execution: Execution) -> None:
        super().__init__()
        nodes, rewrites = rewritten(setup.workload)
        self.whole_step = execution.whole_step
        how = (*pooling.choices(nodes), "xla-step") if self.whole_step else ("xla-elementwise",)
        self.choices = (*rewrites, *how)
        self.batch = Batch(setup.dataset, setup.workload.augmentation is not None, execution)
        self.stack = [lower(node, execution) for node in nodes]
        for layer, node in zip(self.stack, nodes, strict=True):
            layer.build((None, *node.input_shape))
        self._binary = setup.workload.binary
        self.may_compile = True
        self.built = True

    def call(self, inputs: tuple[Any, Any, Any]) -> Any:
        if not self.may_compile:  # this Python runs only while a step is being traced
            raise RuntimeError("Keras traced the step again, or is running it eagerly")
        indices, warps, keys = inputs
        x = self.batch(indices, warps)
        for layer in self.stack:
            x = layer(x, keys) if isinstance(layer, Dropout) else layer(x)
        return x

    def compute_loss(
        self, x: Any, y: Any, y_pred: Any, sample_weight: Any, training: bool = True
    ) -> Any:
        if self._binary:
            losses = ops.binary_crossentropy(ops.cast(y, "float32"), y_pred[:, 0], from_logits=True)
        else:
            losses = ops.sparse_categorical_crossentropy(y, y_pred, from_logits=True)
        return ops.sum(losses * sample_weight)


class KerasTrainer(ABC):
    def __init__(self, setup: Setup, model: Network) -> None:
        self._workload, self._model = setup.workload, model
        self._group_length = setup.steps_per_call
        optimizer = lower_optimizer(self._workload.optimizer)
        model.compile(optimizer, jit_compile=model.whole_step)
        if model.jit_compile != model.whole_step:
            raise RuntimeError("Keras declined to compile the step with XLA")
        self._params = model.trainable_weights
        # An optimizer lists its slots last, those of one parameter together.
        count = self._workload.optimizer.slots
        optimizer.build(self._params)
        slots = optimizer.variables[-count * len(self._params) :]
        self._slots = [slots[k::count] for k in range(count)]
        looped = ("looped-epoch",) if self._group_length > 1 else ()
        self.choices: tuple[str, ...] = (*model.choices, *looped)

    @abstractmethod
    def feed(self, groups: list[Any]) -> Any:
        """Keras's (x, y, sample_weight) for each group, as what `fit` reads fastest."""

    @abstractmethod
    def allocator_peak_bytes(self) -> int | None: ...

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

    def run(self, schedule: Schedule, ready: Callable[[], None]) -> float:
        groups = [self._as_keras_data(steps) for steps in schedule.in_groups(self._group_length)]
        start = keras.callbacks.LambdaCallback(
            on_train_batch_begin=lambda group, logs: ready() if group == 0 else None
        )
        history = self._model.fit(self.feed(groups), shuffle=False, verbose=0, callbacks=[start])
        self._model.may_compile = False
        # Reading the loss waits for the last group, all of whose results come at once.
        return float(history.history["loss"][0])

    def inputs(self, step: Schedule) -> tuple[Array, list[Array]]:
        step = Schedule(*map(ops.convert_to_tensor, step))
        x = self._model.batch(step.indices, step.warps)
        dropouts = [layer for layer in self._model.stack if isinstance(layer, Dropout)]
        masks = [
            np.asarray(dropout(ops.ones((len(x), *node.input_shape)), step.keys)) != 0
            for dropout, node in zip(dropouts, self._workload.dropouts, strict=True)
        ]
        return np.asarray(x), masks

    def _as_keras_data(self, steps: Schedule) -> Any:
        return (steps.indices, steps.warps, steps.keys), steps.labels, steps.weights
