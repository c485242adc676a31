"""Tuned mode: a model that holds its data, and its trainer, whatever the engine."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
from keras import ops

from figbench.backend import pooling
from figbench.backend.interface import Setup, TunedTrainer
from figbench.backend.rewrite import rewritten
from figbench.backend.tracing import TraceGuard
from figbench.plan.schedule import Schedule
from figbench.portable import Array
from figbench_keras.trainer import KerasTrainer
from figbench_keras.tuned_layers import Batch, Dropout, Execution, lower


class Network(keras.Model):
    """To `fit`, a batch is a group of steps, and each engine's `train_step` loops over it.

    With `steps_per_execution`, Keras would still slice and send every step's rows from the host.
    """

    def __init__(self, setup: Setup, execution: Execution, lower: Any = lower) -> None:
        super().__init__()
        nodes, rewrites = rewritten(setup.workload)
        self.execution, whole = execution, execution.whole_step
        how = (*pooling.choices(nodes), "xla-step") if whole else ("xla-elementwise",)
        self.choices = (*rewrites, *how)
        self.batch = Batch(setup.dataset, setup.workload.augmentation is not None, execution)
        self.stack = [lower(node, execution) for node in nodes]
        for layer, node in zip(self.stack, nodes, strict=True):
            layer.build((None, *node.input_shape))
        self._binary = setup.workload.binary
        self.guard = TraceGuard()
        self.built = True

    def call(self, inputs: tuple[Any, Any, Any]) -> Any:
        self.guard.tracing()
        indices, warps, keys = inputs
        x = self.batch(indices, warps)
        for layer in self.stack:
            x = layer(x, keys) if isinstance(layer, Dropout) else layer(x)
        return ops.cast(x, "float32")

    def compute_loss(
        self, x: Any, y: Any, y_pred: Any, sample_weight: Any, training: bool = True
    ) -> Any:
        if self._binary:
            losses = ops.binary_crossentropy(ops.cast(y, "float32"), y_pred[:, 0], from_logits=True)
        else:
            losses = ops.sparse_categorical_crossentropy(y, y_pred, from_logits=True)
        return ops.sum(losses * sample_weight)


class TunedKeras(KerasTrainer, TunedTrainer):
    def __init__(self, setup: Setup, model: Network, optimizer: Any) -> None:
        self._workload, self._group_length = setup.workload, setup.steps_per_call
        model.execution.compile(model, optimizer)
        super().__init__(model, self._workload.optimizer.slots)
        self.choices = (*model.choices, *(("looped-epoch",) if self._group_length > 1 else ()))

    @abstractmethod
    def feed(self, groups: list[Any]) -> Any:
        """Keras's (x, y, sample_weight) for each group, as what `fit` reads fastest."""

    def run(self, schedule: Schedule, ready: Callable[[], None]) -> float:
        groups = [self._as_keras_data(steps) for steps in schedule.in_groups(self._group_length)]
        with self._model.guard.running([self._workload.batch]):
            return self._fit(self.feed(groups), ready, "loss")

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
