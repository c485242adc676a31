"""What is particular to Keras on TensorFlow."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf

from figbench.backend.feed import HostBatches
from figbench.backend.interface import Platform, Serving, Setup
from figbench.backend.rewrite import SUBSAMPLE, rewritten
from figbench_keras import tensorflow_cpu
from figbench_keras import tensorflow_device as device
from figbench_keras.optimizers import lower_optimizer
from figbench_keras.predictor import KerasPredictor
from figbench_keras.stock import StockKeras
from figbench_keras.trainer import KerasTrainer, prepare_keras
from figbench_keras.tuned import Network, TunedKeras
from figbench_keras.tuned_layers import Execution


class TensorFlowNetwork(Network):
    def train_step(self, group: Any) -> Any:
        one_step = super().train_step
        length = group[-1].shape[0]
        if length == 1:
            return one_step(tf.nest.map_structure(lambda array: array[0], group))
        variables = [*self.trainable_variables, *self.optimizer.variables, *self.metrics_variables]

        def unless_idle(position: Any) -> Any:
            step = tf.nest.map_structure(lambda array: tf.gather(array, position), group)
            before = [tf.identity(variable) for variable in variables]
            one_step(step)
            # A select fuses into the update, where a `cond` would ask the host at every step.
            for variable, old in zip(variables, before, strict=True):
                variable.assign(tf.where(step[-1][0] > 0, variable, old))
            return (position + 1,)

        tf.while_loop(lambda position: position < length, unless_idle, (0,))
        return self.get_metrics_result()


def _execution(platform: Platform, whole: bool) -> Execution:
    # XLA's CPU convolutions are several times slower than TensorFlow's own.
    return Execution(platform == "cpu", None if whole else tensorflow_cpu.under_xla)


class _OnTensorFlow:
    def _prepare(self, setup: Setup | Serving) -> None:
        self._platform = setup.platform
        device.prepare(setup.platform, setup.precision)
        prepare_keras("tensorflow", setup.precision)

    def allocator_peak_bytes(self) -> int | None:
        return device.allocator_peak_bytes(self._platform)


class _Trainer(_OnTensorFlow, KerasTrainer):
    def _fit(self, data: Any, ready: Callable[[], None], metric: str) -> float:
        options = tf.data.Options()
        # Otherwise `fit` ends by waiting, for up to seconds, for the autotuner's thread to wake.
        options.autotune.enabled = False
        device.forget_peak(self._platform)  # and with it the scratch of cuDNN's trials
        return super()._fit(data.with_options(options), ready, metric)


class Tuned(TunedKeras, _Trainer):
    def __init__(self, setup: Setup) -> None:
        self._prepare(setup)
        execution, settings = _execution(setup.platform, setup.whole_step), setup.workload.optimizer
        if setup.whole_step:
            model = TensorFlowNetwork(setup, execution)
            super().__init__(setup, model, lower_optimizer(settings))
        else:
            lower = partial(tensorflow_cpu.lower, batch=setup.workload.batch)
            model = TensorFlowNetwork(setup, execution, lower)
            super().__init__(setup, model, tensorflow_cpu.fused_optimizer(settings))
            model.steps_per_execution = tensorflow_cpu.STEPS_PER_EXECUTION
            forms = tensorflow_cpu.choices(model.stack)
            self.choices += (*forms, "fused-optimizer", "steps-per-execution")
        device.require_placed(setup.platform, model.weights)

    def feed(self, groups: list[Any]) -> Any:
        stacked = tf.nest.map_structure(lambda *arrays: np.stack(arrays), *groups)
        return tf.data.Dataset.from_tensor_slices(stacked)


class Stock(StockKeras, _Trainer):
    def __init__(self, setup: Setup) -> None:
        self._prepare(setup)
        nodes, rewrites = rewritten(setup.workload, only=SUBSAMPLE)
        super().__init__(setup, nodes)
        self.choices += rewrites
        device.require_placed(setup.platform, self._model.weights)

    def feed(self, batches: HostBatches) -> Any:
        """What Keras makes of a `PyDataset`, with a fixed prefetch in place of the autotuner."""
        signature = tf.nest.map_structure(
            lambda array: tf.TensorSpec((None, *array.shape[1:]), array.dtype), batches[0]
        )
        data = tf.data.Dataset.from_generator(
            lambda: map(batches.__getitem__, range(len(batches))), output_signature=signature
        )
        return data.apply(tf.data.experimental.assert_cardinality(len(batches))).prefetch(2)


class Predictor(_OnTensorFlow, KerasPredictor):
    def __init__(self, serving: Serving) -> None:
        self._prepare(serving)
        execution = _execution(serving.platform, serving.platform == "cuda")
        if execution.whole_step:
            super().__init__(serving, execution)
        else:
            lower = partial(tensorflow_cpu.lower_forward, batch=serving.workload.batch)
            super().__init__(serving, execution, lower)
            self.choices += tensorflow_cpu.choices(self._model.layers)
        device.require_placed(serving.platform, self._model.weights)
        self.predict(np.zeros(self._model.input_shape, np.uint8))
        device.forget_peak(serving.platform)  # and with it the scratch of cuDNN's trials
