"""Keras as people write it: `fit` with its defaults, or with 32 steps to an execution."""

from time import perf_counter

import keras
from keras import ops

from figbench.spec import layers
from figbench.spec.optimizers import Adam
from figbench_keras.layers import lower_natively
from figbench_keras.trainer import prepare_keras
from tests.speed.rival import Rival


class SReLU(keras.layers.Layer):
    def build(self, shape):
        starts = "zeros", "random_uniform", "random_uniform", "ones"
        self.params = [self.add_weight(shape=shape[1:], initializer=start) for start in starts]

    def call(self, x):
        t_left, a_left, t_right, a_right = self.params
        t_right = t_left + ops.abs(t_right)
        right = ops.where(x > t_right, t_right + a_right * (x - t_right), x)
        return ops.where(x < t_left, t_left + a_left * (x - t_left), right)


def _layer(node):
    layer = SReLU() if isinstance(node.layer, layers.SReLU) else lower_natively(node)
    layer.kernel_initializer = keras.initializers.GlorotUniform()
    return layer


class Loop(Rival):
    def __init__(self, style, workload, platform, precision):
        super().__init__(style, workload, platform, precision)
        if keras.config.backend() == "jax":
            from figbench_jax import device

            self.allocator_peak_bytes = device.allocator_peak_bytes
        else:
            from figbench_keras import tensorflow_device as device

            self.allocator_peak_bytes = lambda: device.allocator_peak_bytes(platform)
        device.prepare(platform, precision)
        prepare_keras(keras.config.backend(), precision)
        stack = [*map(_layer, workload.nodes)]
        if workload.augmentation:
            shifts = keras.layers.RandomTranslation(0.1, 0.1, "nearest", "nearest")
            stack = [keras.layers.RandomFlip("horizontal"), shifts, *stack]
        self.model = keras.Sequential([keras.Input(workload.input.shape), *stack])
        assert self.model.count_params() == workload.parameter_count
        settings, losses = workload.optimizer, keras.losses
        adam = isinstance(settings, Adam)
        loss = (
            losses.BinaryCrossentropy if workload.binary else losses.SparseCategoricalCrossentropy
        )
        self.model.compile(
            "adam" if adam else keras.optimizers.SGD(settings.rate, settings.momentum),
            loss(from_logits=True),
            metrics=["accuracy"],
            steps_per_execution=32 if style == "fit-32" else 1,
        )
        self.pictures = self.pictures.astype("float32") / 255

    def epoch_seconds(self):
        """From the first step, as figbench's own: how `fit` sets up and ends is not counted."""
        marks = []
        clock = keras.callbacks.LambdaCallback(
            on_train_batch_begin=lambda batch, logs: marks.append(perf_counter()),
            on_epoch_end=lambda epoch, logs: marks.append(perf_counter()),
        )
        self.model.fit(self.pictures, self.labels, self.batch, verbose=0, callbacks=[clock])
        return marks[-1] - marks[0]
