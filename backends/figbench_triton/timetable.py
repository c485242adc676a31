"""A schedule on the device, as one table with a line for each step."""

import math

import numpy as np
import torch

from figbench.plan.schedule import Schedule
from figbench.portable import Array
from figbench.spec.optimizers import Optimizer
from figbench_torch.updates import rates_after
from figbench_triton import sources
from figbench_triton.kernels import step
from figbench_triton.launches import Launch


class Timetable:
    """`now` and `rates` are views of the current line, so kernels keep the same addresses."""

    def __init__(self, epoch: Schedule, optimizer: Optimizer) -> None:
        self._optimizer = optimizer
        columns = self._columns(epoch, steps_taken=0)
        widths = [math.prod(column.shape[1:]) for column in columns]
        self._table = torch.zeros(epoch.steps, sum(widths), dtype=torch.int32)
        self._line = torch.zeros(sum(widths), dtype=torch.int32)
        self.position = torch.zeros(1, dtype=torch.int32)
        *now, self.rates = (
            part.view(getattr(torch, column.dtype.name)).view(column.shape[1:])
            for part, column in zip(self._line.split(widths), columns, strict=True)
        )
        self.now = Schedule(*now)

    def load(self, schedule: Schedule, steps_taken: int) -> None:
        columns = self._columns(schedule, steps_taken)
        lines = np.hstack([column.reshape(schedule.steps, -1).view(np.int32) for column in columns])
        self._table[: schedule.steps].copy_(torch.from_numpy(lines))
        self.position.zero_()

    def advance(self) -> Launch:
        arguments = (self._table, self.position, self._line, len(self._line))
        return Launch(step.next_row, (1,), arguments, sources.ELEMENTWISE)

    def _columns(self, schedule: Schedule, steps_taken: int) -> list[Array]:
        rates = rates_after(self._optimizer, steps_taken + np.arange(schedule.steps))
        return [*map(np.ascontiguousarray, schedule), np.stack(rates, 1).astype(np.float32)]
