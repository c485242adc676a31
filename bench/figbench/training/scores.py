"""What a set's logits come to."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from figbench.portable import Array
from figbench.reference.inference import log_probabilities


@dataclass(frozen=True)
class Scores:
    logits: Array
    labels: Array

    @cached_property
    def _logs(self) -> Array:
        return log_probabilities(self.logits.astype(np.float64))

    @property
    def probabilities(self) -> Array:
        result: Array = np.exp(self._logs)
        return result

    @property
    def predicted(self) -> Array:
        result: Array = self._logs.argmax(axis=1)
        return result

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.predicted == self.labels))

    @property
    def loss(self) -> float:
        return float(-self._logs[np.arange(len(self.labels)), self.labels].mean())

    @property
    def wrong(self) -> Array:
        """The places of the wrong predictions, the most confident first."""
        places = np.flatnonzero(self.predicted != self.labels)
        return places[np.argsort(-self._logs[places].max(axis=1), kind="stable")]

    @property
    def confusion(self) -> Array:
        """Counts, by true class and then predicted class."""
        classes = self._logs.shape[1]
        pairs = self.labels.astype(np.int64) * classes + self.predicted
        return np.bincount(pairs, minlength=classes**2).reshape(classes, classes)
