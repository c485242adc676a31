"""Deliberately wrong variants of any trainer."""

from dataclasses import replace

import numpy as np

from tests.support.specs import ADAM, MOMENTUM, PLAIN_SGD, every_layer


class Fault:
    def __init__(self, trainer):
        self.trainer = trainer
        self.load, self.read = trainer.load, trainer.read

    def run(self, schedule, ready):
        return self.trainer.run(self.spoil(schedule), ready)


class WrongMask(Fault):
    def spoil(self, schedule):
        return schedule._replace(keys=schedule.keys ^ 1)


class WrongAugmentation(Fault):
    def spoil(self, schedule):
        half_a_pixel = np.array([0, 0, 2**15], np.int32)
        return schedule._replace(warps=schedule.warps - half_a_pixel)


class WrongOrder(Fault):
    """The right pictures, but each with its neighbour's mask and augmentation."""

    def spoil(self, schedule):
        indices, labels = (np.roll(a, 1, axis=1) for a in (schedule.indices, schedule.labels))
        return schedule._replace(indices=indices, labels=labels)


class StuckOnFirstBatch(Fault):
    def spoil(self, schedule):
        return schedule.select([0] * schedule.steps)


class ShortBatchOverFullSize(Fault):
    def spoil(self, schedule):
        weights = (schedule.weights > 0) / np.float32(schedule.weights.shape[1])
        return schedule._replace(weights=weights)

    def run(self, schedule, ready):
        # The loss is reported rightly, so only the gradient can give it away.
        loss = super().run(schedule, ready)
        return loss * schedule.weights.shape[1] / np.count_nonzero(schedule.weights[0])


class SkippedUpdate(Fault):
    """The smallest tensor keeps its value, though its optimizer state moves on."""

    def run(self, schedule, ready):
        before = self.read()
        loss = self.trainer.run(schedule, ready)
        after = self.read()
        self.load(replace(after, params=[*after.params[:-1], before.params[-1]]))
        return loss


class RateOutsideVelocity(Fault):
    """PyTorch's and optax's own momentum, where a decayed rate also scales past gradients."""

    def run(self, schedule, ready):
        state, decay = self.read(), MOMENTUM["decay"]
        shrink = (1 + decay * max(0, state.steps_taken - 1)) / (1 + decay * state.steps_taken)
        self.load(replace(state, slots=[[np.float32(shrink) * v for v in state.slots[0]]]))
        return self.trainer.run(schedule, ready)


def _wrong_spec(optimizer, wrong_optimizer=None, **wrong):
    built_as = every_layer(optimizer | (wrong_optimizer or {}), **wrong)
    return every_layer(optimizer), {"built_as": built_as}


def _wrong_trainer(fault, optimizer=ADAM):
    return every_layer(optimizer), {"fault": fault}


VARIANTS = {
    "padding": _wrong_spec(ADAM, padding="valid"),
    "Adam's rate": _wrong_spec(ADAM, {"rate": 1.05e-3}),
    "SGD's rate": _wrong_spec(PLAIN_SGD, {"rate": 0.06}),
    "epsilon": _wrong_spec(ADAM, {"epsilon": 1e-7}),
    "decay": _wrong_spec(MOMENTUM, {"decay": 0.0}),
    "no max-norm": _wrong_spec(MOMENTUM, max_norm=None),
    "max-norm's limit": _wrong_spec(PLAIN_SGD, max_norm=0.31),
    "momentum's form": _wrong_trainer(RateOutsideVelocity, MOMENTUM),
    "mask": _wrong_trainer(WrongMask),
    "augmentation": _wrong_trainer(WrongAugmentation),
    "order in a batch": _wrong_trainer(WrongOrder),
    "order of batches": _wrong_trainer(StuckOnFirstBatch),
    "short last batch": _wrong_trainer(ShortBatchOverFullSize),
    "skipped update": _wrong_trainer(SkippedUpdate),
}
"""For each fault, the right workload and the arguments that make `evidence` commit it."""
