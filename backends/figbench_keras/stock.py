"""Stock mode: a functional model of Keras's own layers, and `fit` with its defaults."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import keras
import numpy as np

from figbench.backend.feed import HostBatches
from figbench.backend.interface import Setup
from figbench.backend.tracing import TraceGuard
from figbench.plan.schedule import Schedule
from figbench.spec.workload import Node
from figbench_keras.layers import WarpAndScale, lower_natively
from figbench_keras.optimizers import lower_optimizer
from figbench_keras.trainer import KerasTrainer


class StockKeras(KerasTrainer):
    def __init__(self, setup: Setup, nodes: tuple[Node, ...]) -> None:
        self._setup, self._guard, workload = setup, TraceGuard(), setup.workload
        inputs = [keras.Input(workload.input.shape, dtype="uint8")]
        if workload.augmentation:
            inputs.append(keras.Input((2, 3), dtype="int32"))
        x = WarpAndScale(setup.dataset.offset, self._guard)(*inputs)
        for node in nodes:
            x = lower_natively(node)(x)
        model = keras.Model(tuple(inputs), x)
        loss = (
            keras.losses.BinaryCrossentropy(from_logits=True)
            if workload.binary
            else keras.losses.SparseCategoricalCrossentropy(from_logits=True)
        )
        # Keras's own figure weights a step by its batch's size.
        step_loss = keras.metrics.MeanMetricWrapper(loss, name="step_loss")
        model.compile(lower_optimizer(workload.optimizer), loss, metrics=[step_loss])
        super().__init__(model, workload.optimizer.slots)
        how = "xla-step" if model.jit_compile else "graph-step"
        self.choices: tuple[str, ...] = ("host-batches", how)

    @abstractmethod
    def feed(self, batches: HostBatches) -> Any:
        """The batches as `fit` reads them."""

    def run(self, schedule: Schedule, ready: Callable[[], None]) -> float:
        batches = HostBatches(self._setup, schedule)
        for number, seed in enumerate(self._seeds()):
            seed.assign(np.array([batches.seed + number, 0]))
        with self._guard.running(batches.sizes):
            return self._fit(self.feed(batches), ready, "step_loss")

    def _seeds(self) -> list[Any]:
        return [
            layer.seed_generator.state
            for layer in self._model.layers
            if isinstance(layer, keras.layers.Dropout) and layer.rate
        ]
