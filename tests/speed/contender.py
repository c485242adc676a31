"""Runs inside a contender's own process, which keeps its loop between calls."""

import os
from pkgutil import resolve_name

from figbench.check.evidence import gather
from figbench.machine.host_watch import HostWatch
from figbench.worker import timing
from figbench.worker.ceilings import measure_ceilings
from figbench.worker.measuring import forget_setup
from tests.support.specs import plan_and_data

_loop, _watch = None, HostWatch()


class Figbench:
    def __init__(self, target, workload):
        self.target, self.trainer = target, target.open(workload)
        self.plan, _ = plan_and_data(workload)
        self.trainer.load(self.plan.initial_state())
        self.allocator_peak_bytes = self.trainer.allocator_peak_bytes

    def epoch_seconds(self):
        return timing.lap(self.trainer, self.plan.epoch(0)).seconds


def start(maker, *arguments):
    global _loop
    _loop = resolve_name(maker)(*arguments)
    _loop.epoch_seconds()
    forget_setup()
    _watch.open(os.getpid())
    _loop.epoch_seconds()


def epoch_seconds():
    return _loop.epoch_seconds()


def peak_bytes():
    """The allocator's on a card, and otherwise the whole process's."""
    if on_card := _loop.allocator_peak_bytes():
        return on_card
    _watch.close()
    return _watch.resident_peak_bytes


def evidence():
    return gather(_loop.trainer, _loop.plan, with_sequence=True)


def ceilings():
    return measure_ceilings(_loop.target.operations(), _loop.target.platform)
