"""The host's part of a stock step, which is the same in every backend."""

import numpy as np

from figbench.backend.interface import Setup
from figbench.plan.schedule import Schedule
from figbench.portable import Array

HostBatch = tuple[tuple[Array, ...], Array]
"""The inputs and the labels. The inputs are uint8 pictures, then their warps if there are any."""


class HostBatches:
    """A schedule's batches, gathered on demand. A short one is not padded.

    The framework warps and scales them, so that NumPy's speed is not taken for the framework's.
    """

    def __init__(self, setup: Setup, schedule: Schedule) -> None:
        self._pictures, self._schedule = setup.dataset.pictures, schedule
        self._augmented = setup.workload.augmentation is not None
        self.sizes: list[int] = np.count_nonzero(schedule.weights, axis=1).tolist()
        self.seed = int(schedule.keys[0, 0, 0])
        """For the framework's own dropout, so that every repeat draws the same masks."""

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, position: int) -> HostBatch:
        schedule, rows = self._schedule, (position, slice(self.sizes[position]))
        warps = (schedule.warps[rows],) if self._augmented else ()
        return (self._pictures[schedule.indices[rows]], *warps), schedule.labels[rows]
