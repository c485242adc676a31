"""What comparisons and tables read of a report: identities and raw samples, and no stored summary.

Leaving the rest undecoded is what makes thousands of reports quick to read.
"""

from typing import Literal

import msgspec
from msgspec import Struct

from figbench.backend.interface import Mode, Precision
from figbench.report.conditions import FlagName, Joules
from figbench.report.format import (
    Attempt,
    Bytes,
    DataSource,
    Device,
    Digests,
    Goal,
    Host,
    Lowering,
    Report,
    Size,
    Status,
    StepSeconds,
    Task,
)
from figbench.report.words import percent
from figbench.spec.layers import Count


class _Part(Struct, frozen=True, gc=False):
    pass


class Memory(_Part, frozen=True):
    allocator_peak_bytes: Bytes | None = None
    process_peak_bytes: Bytes | None = None
    device_delta_bytes: Bytes | None = None


class CardConditions(_Part, frozen=True):
    energy_joules: Joules | None = None
    power_limit_watts: float | None = None


class Conditions(_Part, frozen=True):
    card: CardConditions | None = None


class Repeat(_Part, frozen=True):
    step_seconds: StepSeconds
    memory: Memory = Memory()
    conditions: Conditions = Conditions()
    attempt: Attempt | None = None


class Flag(_Part, frozen=True):
    name: FlagName


class Result(_Part, frozen=True):
    workload: str
    backend: str
    mode: Mode
    precision: Precision
    batch: Count
    size: Size | None
    seed: int
    status: Status
    reason: str | None
    flags: list[Flag]
    digests: Digests
    data: DataSource
    steps_per_epoch: Count
    timed_steps: Count
    repeats: list[Repeat]
    earlier_failures: list[str]
    lowering: Lowering
    soak: bool = False
    task: Task = "training"
    goal: Goal | None = None

    @property
    def purpose(self) -> str:
        """Empty for the usual timing of training."""
        if self.goal:
            return f"to {percent(self.goal.accuracy)} accuracy"
        return "soak" if self.soak else "" if self.task == "training" else self.task

    def __post_init__(self) -> None:
        if self.status == "ok" and not self.repeats:
            raise ValueError("expected repeats in a result that is ok")


class Outline(_Part, frozen=True):
    schema: Literal[1]
    figbench: str
    method: int
    started: str
    complete: bool
    host: Host
    device: Device
    results: list[Result]


def outline_of(report: Report) -> Outline:
    return msgspec.convert(report, Outline, from_attributes=True)
