"""Forward passes: timing them, and making them for the parent."""

import math
from time import perf_counter
from typing import NoReturn

import numpy as np

from figbench.backend.interface import Platform, Predictor
from figbench.check.logits import gather_logits
from figbench.plan.plan import Plan
from figbench.portable import Array
from figbench.reference.network import cross_entropy
from figbench.spec.workload import Workload
from figbench.worker import timing
from figbench.worker.assignment import Assignment
from figbench.worker.measuring import forget_setup
from figbench.worker.messages import Done, Measure, Measured, Predict, Predicted, Serve, Tensor
from figbench.worker.precision import measure_precision

SLOW_QUANTILE = 0.99
FEWEST_FOR_QUANTILE = 100
VALUES_A_BATCH = {"cpu": 2**22, "cuda": 2**26}


def measure_inference(assignment: Assignment, task: Measure) -> Measured:
    """A step is one batch's way from the host's memory to its logits in the host's memory."""
    workload, window, batch = task.workload, task.window, task.workload.batch
    assignment.announce("compiling")
    dataset = assignment.training_set(workload)
    plan, started = Plan(workload, dataset.labels, task.seed), perf_counter()
    predictor = assignment.predictor(task.mode, workload, dataset.offset, batch)
    predictor.load(plan.initial_state().params)
    # Views, so that nothing is gathered on the clock. The last batch overlaps the one before it.
    starts = [min(step * batch, workload.data.train - batch) for step in range(window.steps)]
    batches = [dataset.pictures[start : start + batch] for start in starts]
    labels = np.concatenate([dataset.labels[start : start + batch] for start in starts])
    predictor.predict(batches[0])
    compile_seconds = perf_counter() - started

    assignment.announce("warming up")
    started = perf_counter()
    forget_setup()
    while True:
        predictor.predict(batches[0])
        if (warmup_seconds := perf_counter() - started) >= timing.WARMUP_SECONDS:
            break

    assignment.mark_window(opening=True)
    latencies, losses, spent = list[Array](), list[float](), 0.0
    while len(losses) < window.epochs or spent < window.seconds:
        assignment.announce(f"epoch {len(losses) + 1}")
        logits, ticks = [], [perf_counter()]
        for pictures in batches:
            logits.append(predictor.predict(pictures))
            ticks.append(perf_counter())
        latencies.append(np.diff(ticks))
        losses.append(float(cross_entropy(np.concatenate(logits), labels)[0].mean()))
        spent += ticks[-1] - ticks[0]
    assignment.mark_window(opening=False)
    allocator_peak_bytes, enough = predictor.allocator_peak_bytes(), FEWEST_FOR_QUANTILE

    assignment.announce("checking")
    started = perf_counter()
    return Measured(
        logits=gather_logits(predictor, plan, dataset, batch),
        precision=measure_precision(assignment.operations()),
        check_seconds=perf_counter() - started,
        evidence=[],
        choices=predictor.choices,
        compile_seconds=compile_seconds,
        warmup_seconds=warmup_seconds,
        step_seconds=[float(each.mean()) for each in latencies],
        losses=losses,
        allocator_peak_bytes=allocator_peak_bytes,
        slow_step_seconds=(
            float(np.quantile(latencies, SLOW_QUANTILE)) if np.size(latencies) >= enough else None
        ),
    )


def serve_predictions(assignment: Assignment, task: Serve) -> NoReturn:
    assignment.announce("loading the model")
    batch = scoring_batch(task.workload, assignment.job.platform, task.most_pictures)
    # Stock mode needs no compiler, and starts sooner.
    predictor = assignment.predictor("stock", task.workload, task.offset.array, batch)
    predictor.load([each.array for each in task.params])
    assignment.send(Done())
    while True:
        order = assignment.next_order()
        assert isinstance(order, Predict)
        assignment.send(Predicted(Tensor.of(logits_of(predictor, order.pictures.array, batch))))


def scoring_batch(workload: Workload, platform: Platform, most: int) -> int:
    """As many as keep a CPU in its cache, or a card busy."""
    shapes = (workload.input.shape, *(node.output_shape for node in workload.nodes))
    return max(1, min(most, 1024, VALUES_A_BATCH[platform] // max(map(math.prod, shapes))))


def logits_of(predictor: Predictor, pictures: Array, batch: int) -> Array:
    """A short last batch is filled up, so that there is one shape to compile."""
    parts = (pictures[start : start + batch] for start in range(0, len(pictures), batch))
    whole = (p if len(p) == batch else np.resize(p, (batch, *p.shape[1:])) for p in parts)
    return np.concatenate([*map(predictor.predict, whole)])[: len(pictures)]
