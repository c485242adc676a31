"""One seed's weights and schedules for a workload."""

from dataclasses import dataclass

from figbench.plan.schedule import Schedule, epoch_schedule
from figbench.plan.state import State, initial_state
from figbench.portable import Array, digest
from figbench.spec.workload import Workload


@dataclass(frozen=True)
class Plan:
    workload: Workload
    labels: Array
    seed: int

    def initial_state(self) -> State:
        return initial_state(self.workload, self.seed)

    def epoch(self, number: int) -> Schedule:
        return epoch_schedule(self.workload, self.labels, self.seed, number)

    @property
    def digest(self) -> str:
        """Of the initial weights and the first epoch, which the seed of the rest determines."""
        return digest(*self.initial_state().params, *self.epoch(0))
