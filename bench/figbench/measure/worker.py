"""The process that imports a framework: it does one job, and reports over a connection."""

import ctypes
import gc
import os
import platform
import re
import sys
import traceback
from multiprocessing.connection import Connection
from pathlib import Path
from time import perf_counter

import msgspec

from figbench.backend import registry
from figbench.backend.interface import Setup, Trainer
from figbench.check.evidence import gather
from figbench.data.dataset import training_set
from figbench.errors import Unavailable
from figbench.measure import timing
from figbench.measure.messages import Failed, Job, Measure, Measured, Outcome, Stage, Traced
from figbench.plan.plan import Plan

_OUT_OF_MEMORY = re.compile(
    r"MemoryError|out of memory|RESOURCE_?EXHAUSTED|can't allocate memory", re.IGNORECASE
)


class Worker:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._job = msgspec.msgpack.decode(connection.recv_bytes(), type=Job)

    def serve(self) -> None:
        try:
            outcome = self._work()
        except Unavailable as error:
            outcome = Failed("unsupported", str(error))
        except Exception as error:
            traceback.print_exc()
            reason = " ".join(f"{type(error).__name__}: {error}".split())[:500]
            outcome = Failed("oom" if _OUT_OF_MEMORY.search(reason) else "crashed", reason)
        self._connection.send_bytes(msgspec.msgpack.encode(outcome))

    def _announce(self, name: str, timed: bool = False) -> None:
        """Waits for an answer, so that the parent samples memory before the stage begins."""
        self._connection.send_bytes(msgspec.msgpack.encode(Stage(name, timed)))
        self._connection.recv_bytes()

    def _work(self) -> Outcome:
        job, task = self._job, self._job.task
        dataset = training_set(job.workload)
        plan = Plan(job.workload, dataset.labels, job.seed)
        # On a card one call is one timed epoch. XLA's CPU convolutions are far slower in a loop.
        steps = task.window.steps if isinstance(task, Measure) and job.platform == "cuda" else 1
        self._announce("compiling")
        started = perf_counter()
        setup = Setup(job.workload, dataset, job.platform, job.precision, steps)
        trainer = registry.find(job.backend).open(setup)
        del setup, dataset  # the trainer has what it needs, and a copy would count as its memory
        trainer.load(plan.initial_state())
        if isinstance(task, Measure):
            timing.lap(trainer, plan.epoch(0).select(slice(1)))
            return self._measure(trainer, plan, task, compile_seconds=perf_counter() - started)

        from figbench.measure.trace import write_trace  # keeps HDF5 out of measured processes

        write_trace(
            trainer, plan, task.steps, Path(task.path), lambda k: self._announce(f"step {k}")
        )
        return Traced()

    def _measure(
        self, trainer: Trainer, plan: Plan, task: Measure, compile_seconds: float
    ) -> Outcome:
        self._announce("warming up")
        started = perf_counter()
        timing.warm_up(trainer, plan, timing.WARMUP_SECONDS)
        # That took as many steps as fit. Start again, so that every process times the same ones.
        trainer.load(plan.initial_state())
        _forget_setup()
        settling_steps = timing.warm_up(trainer, plan, seconds=0)
        warmup_seconds = perf_counter() - started

        laps = list(
            timing.timed_laps(
                trainer, plan, task.window, lambda n: self._announce(f"epoch {n + 1}", timed=True)
            )
        )
        allocator_peak_bytes = trainer.allocator_peak_bytes()  # before the check adds to it

        self._announce("checking")
        started = perf_counter()
        asked, taken = sum(lap.steps for lap in laps), trainer.read().steps_taken - settling_steps
        if taken != asked:
            return Failed("wrong_result", f"{asked} steps were timed, but {taken} were taken")
        evidence = gather(trainer, plan, task.check_sequence)
        return Measured(
            compile_seconds,
            warmup_seconds,
            step_seconds=[lap.seconds / lap.steps for lap in laps],
            losses=[lap.loss for lap in laps],
            allocator_peak_bytes=allocator_peak_bytes,
            choices=trainer.choices,
            evidence=evidence,
            check_seconds=perf_counter() - started,
        )


def _forget_setup() -> None:
    """Keep what set-up left behind out of the memory figure and the garbage collector's work."""
    gc.collect()
    gc.freeze()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


if __name__ == "__main__":
    Worker(Connection(int(sys.argv[1]))).serve()
    os._exit(0)  # frameworks take seconds to tear down
