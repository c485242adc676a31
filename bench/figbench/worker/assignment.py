"""A job as its worker sees it: the backend to open, and the parent to tell."""

import os
from multiprocessing.connection import Connection
from pkgutil import resolve_name
from typing import Any

import msgspec

from figbench.backend.interface import Backend, Mode, Operations, Predictor, Serving, Setup
from figbench.data.dataset import Dataset, training_set
from figbench.data.stored import Stored
from figbench.errors import Unavailable
from figbench.portable import Array
from figbench.spec.workload import Workload
from figbench.worker.messages import Edge, Job, Message, Order, Stage


class Assignment:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.job = msgspec.msgpack.decode(connection.recv_bytes(), type=Job)

    def send(self, message: Message) -> None:
        self._connection.send_bytes(msgspec.msgpack.encode(message))

    def next_order(self) -> Order:
        order: Order = msgspec.msgpack.decode(self._connection.recv_bytes(), type=Order)
        return order

    def announce(self, stage: str) -> None:
        self.send(Stage(stage))

    def mark_window(self, opening: bool) -> None:
        self.send(Edge(opening))
        self._connection.recv_bytes()

    def training_set(self, workload: Workload) -> Dataset:
        return training_set(workload, None if self.job.data is None else Stored(self.job.data))

    def trainer(self, mode: Mode, workload: Workload, dataset: Dataset, steps_per_call: int) -> Any:
        setup = Setup(workload, dataset, self.job.platform, self.job.precision, steps_per_call)
        return self._imported(self._backend.trainers[mode])(setup)

    def predictor(self, mode: Mode, workload: Workload, offset: Array, batch: int) -> Predictor:
        if not (target := self._backend.predictor):
            raise Unavailable("This backend has no predictor.")
        job = self.job
        serving = Serving(workload.for_inference(batch), offset, job.platform, job.precision, mode)
        predictor: Predictor = self._imported(target)(serving)
        return predictor

    def operations(self) -> Operations:
        make = self._imported(self._backend.operations)
        operations: Operations = make(self.job.platform, self.job.precision)
        return operations

    @property
    def _backend(self) -> Backend:
        backend: Backend = resolve_name(self.job.backend)
        return backend

    def _imported(self, target: str) -> Any:
        found = resolve_name(target)
        for name, value in self.job.settings.items():
            if os.environ.get(name) != value:
                raise Unavailable(
                    f"something in this Python, such as a sitecustomize, changes {name}."
                )
        return found
