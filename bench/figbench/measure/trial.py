"""A real, checked run of a tiny network, which shows whether a backend works on a device."""

import msgspec

from figbench.measure.cell import Cell
from figbench.measure.launcher import Launcher, Listener
from figbench.measure.subject import Subject
from figbench.spec.workload import Workload
from figbench.worker.messages import Failed, Window

# The second convolution needs both its gradients, and the dropout needs the compiler.
_TRIAL = {
    "name": "trial",
    "batch": 8,
    "input": {"shape": (16, 16, 3)},
    "data": {"train": 16},
    "layers": [
        {"type": "conv", "filters": 16, "kernel": 3},
        {"type": "relu"},
        {"type": "conv", "filters": 16, "kernel": 3},
        {"type": "dropout", "rate": 0.25},
        {"type": "flatten"},
        {"type": "dense", "units": 4},
    ],
    "optimizer": {"type": "adam"},
}


def try_out(launcher: Launcher, listener: Listener) -> Failed | None:
    subject = Subject(msgspec.convert(_TRIAL, Workload), None, 0, Window(steps=2, epochs=1))
    cell = Cell(subject, launcher)
    cell.measure(listener)
    return cell.failure
