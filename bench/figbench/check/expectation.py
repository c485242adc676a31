"""The parent's side of the check: what the float64 reference says of each checked step."""

from dataclasses import dataclass

import numpy as np

from figbench.check.anchors import Anchor, anchors
from figbench.check.bounds import Bounds
from figbench.check.sketch import sketch
from figbench.data.dataset import Dataset
from figbench.plan.plan import Plan
from figbench.portable import Array
from figbench.reference.kinks import AS_COMPUTED, CloseCalls
from figbench.reference.network import loss_and_gradients
from figbench.reference.optimizer import Tensor, implied_gradient, update
from figbench.spec.workload import Workload


@dataclass(frozen=True)
class Expectation:
    name: str
    loss: float
    gradients: list[Array]
    """A sketch for each parameter."""
    leeways: list[float]
    """How far each gradient moves when every close call goes the other way."""


def expectations(plan: Plan, dataset: Dataset, bounds: Bounds) -> list[Expectation]:
    return [
        expect(plan.workload, dataset, anchor, bounds)
        for anchor in anchors(plan, plan.initial_state().params)
    ]


def expect(workload: Workload, dataset: Dataset, anchor: Anchor, bounds: Bounds) -> Expectation:
    params = [param.astype(np.float64) for param in anchor.params]
    optimizer = workload.optimizer

    def sketches(calls: CloseCalls) -> tuple[float, list[Array]]:
        step = anchor.schedule.select(0)
        loss, gradients = loss_and_gradients(workload, dataset, params, step, calls)
        for n, parameter in enumerate(workload.parameters):
            if parameter.max_norm and not optimizer.slots:
                # Keep only what a backend's update can show of the gradient.
                settings = (optimizer, anchor.steps_taken, parameter.max_norm)
                before = Tensor(params[n], [])
                after = update(*settings, before, gradients[n])
                gradients[n], _ = implied_gradient(*settings, before, after)
        return loss, [sketch(gradient) for gradient in gradients]

    loss, gradients = sketches(AS_COMPUTED)
    _, others = sketches(bounds.close_calls)
    leeways = [float(np.linalg.norm(a - b)) for a, b in zip(gradients, others, strict=True)]
    return Expectation(anchor.name, loss, gradients, leeways)
