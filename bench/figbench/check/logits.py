"""The check of a forward pass: some pictures' logits, from the late anchor's weights."""

import numpy as np
from msgspec import Struct

from figbench.backend.interface import Predictor
from figbench.check.anchors import anchors
from figbench.check.bounds import Bounds
from figbench.check.verdict import Finding, finding
from figbench.data.dataset import Dataset
from figbench.plan.plan import Plan
from figbench.portable import Array
from figbench.reference import inference

MOST_ROWS = 32
LEAST_SIZE = 0.1


class Logits(Struct, frozen=True):
    batch: int
    values: list[float]


def gather_logits(predictor: Predictor, plan: Plan, dataset: Dataset, batch: int) -> Logits:
    predictor.load(_params(plan))
    logits = predictor.predict(dataset.pictures[np.arange(batch) % len(dataset.labels)])
    return Logits(batch, logits[_rows(batch)].ravel().tolist())


def expected_logits(plan: Plan, dataset: Dataset, batch: int) -> Array:
    pictures = dataset.pictures[_rows(batch) % len(dataset.labels)]
    return inference.logits(plan.workload, _params(plan), dataset.offset, pictures).ravel()


def judge_logits(found: Logits, expected: Array, bounds: Bounds) -> Finding:
    """Logits move smoothly across a kink, so rounding alone is allowed for."""
    what = "inference: the output"
    if not expected.any():
        return Finding(what, None, bounds.gradient, "is all zero, which proves nothing")
    # A lone logit may be near zero by chance, so its error is then taken as absolute.
    size = max(float(np.linalg.norm(expected)), LEAST_SIZE)
    return finding(what, float(np.linalg.norm(found.values - expected)) / size, bounds.gradient)


def _params(plan: Plan) -> list[Array]:
    return anchors(plan, plan.initial_state().params)[1].params


def _rows(batch: int) -> Array:
    """From end to end of the batch."""
    return np.linspace(0, batch - 1, min(batch, MOST_ROWS)).astype(int)
