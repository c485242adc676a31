"""Doing one job, and turning whatever goes wrong into an outcome."""

import gc
import re
import traceback
from multiprocessing.connection import Connection
from pkgutil import resolve_name

from figbench.errors import Unavailable
from figbench.worker.assignment import Assignment
from figbench.worker.ceilings import measure_ceilings
from figbench.worker.inference import measure_inference, serve_predictions
from figbench.worker.measuring import measure
from figbench.worker.messages import Failed, Measure, Outcome, Probe, Serve, Trace, Train
from figbench.worker.training import train

_OUT_OF_MEMORY = re.compile(
    r"MemoryError|out of memory|RESOURCE_?EXHAUSTED|can't allocate memory|bad_alloc|_ALLOC_FAILED",
    re.IGNORECASE,
)


def serve(descriptor: int, imports: list[str]) -> None:
    """The imports come first, since a worker may be started before its job is due."""
    connection = Connection(descriptor)
    try:
        try:
            _import_early(imports)
        finally:
            assignment = Assignment(connection)  # so that a failure is the job's answer
        outcome = _work(assignment)
    except Unavailable as error:
        outcome = Failed("unsupported", str(error))
    except Exception as error:
        traceback.print_exc()
        reason = " ".join(f"{type(error).__name__}: {error}".split())
        outcome = Failed("oom" if _OUT_OF_MEMORY.search(reason) else "crashed", reason[:500])
    assignment.send(outcome)


def _import_early(targets: list[str]) -> None:
    """Nearly all that imports make lives on, so the collector looks at it once and never again."""
    gc.disable()
    for target in targets:
        resolve_name(target)
    gc.collect()
    gc.freeze()
    gc.enable()


def _work(assignment: Assignment) -> Outcome:
    match task := assignment.job.task:
        case Measure():
            return (measure_inference if task.inference else measure)(assignment, task)
        case Train():
            return train(assignment, task)
        case Serve():
            return serve_predictions(assignment, task)
        case Probe():
            assignment.announce("measuring the ceilings")
            return measure_ceilings(assignment.operations(), assignment.job.platform)
        case Trace():
            from figbench.worker.trace import trace  # keeps HDF5 out of measured processes

            return trace(assignment, task)
