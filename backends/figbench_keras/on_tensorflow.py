"""What is particular to Keras on TensorFlow."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf

from figbench.backend.interface import Setup
from figbench.errors import Unavailable
from figbench.plan.schedule import Schedule
from figbench_keras.layers import Execution
from figbench_keras.model import KerasTrainer, Network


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


class TensorFlowTrainer(KerasTrainer):
    def __init__(self, setup: Setup) -> None:
        self._on_card = setup.platform == "cuda"
        if self._on_card and not tf.config.list_physical_devices("GPU"):
            raise Unavailable(
                "TensorFlow cannot use this card. Install with: pip install 'tensorflow[and-cuda]'"
            )
        tf.config.experimental.enable_tensor_float_32_execution(setup.precision == "tf32")
        # XLA's CPU convolutions are several times slower than TensorFlow's own.
        compile_part = None if setup.whole_step else partial(tf.function, jit_compile=True)
        model = TensorFlowNetwork(setup, Execution(not self._on_card, compile_part))
        super().__init__(setup, model)
        if self._on_card and "GPU" not in model.batch.pictures.value.device:
            raise Unavailable("TensorFlow did not place the pictures on the card.")

    def feed(self, groups: list[Any]) -> Any:
        stacked = tf.nest.map_structure(lambda *arrays: np.stack(arrays), *groups)
        options = tf.data.Options()
        # Otherwise `fit` ends by waiting, for up to seconds, for the autotuner's thread to wake.
        options.autotune.enabled = False
        return tf.data.Dataset.from_tensor_slices(stacked).with_options(options)

    def run(self, schedule: Schedule, ready: Callable[[], None]) -> float:
        if self._on_card:
            tf.config.experimental.reset_memory_stats("GPU:0")  # forget the autotuner's scratch
        return super().run(schedule, ready)

    def allocator_peak_bytes(self) -> int | None:
        return (
            int(tf.config.experimental.get_memory_info("GPU:0")["peak"]) if self._on_card else None
        )
