"""What each step of an epoch trains on."""

from typing import Any, NamedTuple

import numpy as np

from figbench.plan.warps import draw_warps
from figbench.portable import Array, Stream
from figbench.spec.workload import Augmentation, Workload


class Schedule(NamedTuple):
    """Arrays whose first axis counts steps; or, for a single step, without that axis.

    A short last batch is filled up with rows of weight 0, so that every step has one shape.
    """

    indices: Any
    """int32 (steps, batch): which pictures."""
    labels: Any
    """int32 (steps, batch)."""
    weights: Any
    """float32 (steps, batch): each picture's share of the step's loss."""
    warps: Any
    """int32 (steps, batch, 2, 3), for `source_pixels`."""
    keys: Any
    """int32 (steps, dropout layers or 1, 2), for `keep_mask`."""

    @property
    def steps(self) -> int:
        return len(self.indices)

    def select(self, steps: int | slice | list[int]) -> "Schedule":
        return Schedule(*(array[steps] for array in self))

    def in_groups(self, length: int) -> list["Schedule"]:
        """Runs of `length` steps. The last is filled up with idle steps, all of whose weights
        are 0; these must leave the state as it is."""
        idle = -self.steps % length
        padded = Schedule(*(np.pad(a, [(0, idle)] + [(0, 0)] * (a.ndim - 1)) for a in self))
        return [padded.select(slice(i, i + length)) for i in range(0, padded.steps, length)]


def epoch_schedule(workload: Workload, labels: Array, seed: int, epoch: int) -> Schedule:
    count, steps, batch = workload.data.train, workload.steps_per_epoch, workload.batch
    indices = np.resize(Stream("order", seed, epoch).permutation(count), (steps, batch))
    real = (np.arange(steps * batch) < count).reshape(steps, batch)
    warps = draw_warps(
        workload.augmentation or Augmentation(),
        workload.input.shape,
        count,
        Stream("augmentation", seed, epoch),
    )
    keys = Stream("dropout", seed, epoch).below(2**31, steps, max(1, len(workload.dropouts)), 2)
    return Schedule(
        indices=indices.astype(np.int32),
        labels=labels[indices],
        weights=(real / real.sum(axis=1, keepdims=True)).astype(np.float32),
        warps=np.resize(warps, (steps, batch, 2, 3)),
        keys=keys.astype(np.int32),
    )
