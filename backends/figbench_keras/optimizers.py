"""Keras's optimizers, arranged to follow the spec's formulas."""

from typing import Any

import keras
from keras import ops

from figbench.spec import optimizers


class PaperAdam(keras.optimizers.Adam):
    """Keras adds epsilon to the root before its bias correction; the paper adds it after."""

    @property
    def epsilon(self) -> Any:
        step = ops.cast(self.iterations + 1, "float32")
        return self._paper_epsilon * ops.sqrt(1 - ops.power(self.beta_2, step))

    @epsilon.setter
    def epsilon(self, value: float) -> None:
        self._paper_epsilon = value


def lower_optimizer(
    settings: optimizers.Optimizer, adam: Any = PaperAdam, sgd: Any = keras.optimizers.SGD
) -> Any:
    if isinstance(settings, optimizers.Adam):
        return adam(settings.rate, settings.beta1, settings.beta2, settings.epsilon)
    rate = keras.optimizers.schedules.InverseTimeDecay(settings.rate, 1, settings.decay)
    return sgd(rate, settings.momentum)
