"""The steps that every run checks, and the weights that each starts from.

Correct float32 runs drift apart within a few steps, so each checked step starts from weights that
backend and reference both hold. They come from the plan, so one float64 result serves every
backend and every repeat.
"""

from dataclasses import dataclass

import numpy as np

from figbench.plan.plan import Plan
from figbench.plan.schedule import Schedule
from figbench.portable import Array, Stream
from figbench.spec.layers import Parameter

LATE_STEPS_TAKEN = 999
WEAR = 0.05
COLUMNS_PAST_MAX_NORM = 4


@dataclass(frozen=True)
class Anchor:
    name: str
    params: list[Array]
    steps_taken: int
    schedule: Schedule
    """One step long."""


def anchors(plan: Plan, initial: list[Array]) -> tuple[Anchor, Anchor]:
    """The real first step, and a step that shows what that one hides: biases that are not zero,
    SReLUs with both bends, a decayed rate, a max-norm that binds and the short last batch."""
    worn = [
        _worn(parameter, value, Stream("wear", plan.seed, n))
        for n, (parameter, value) in enumerate(zip(plan.workload.parameters, initial, strict=True))
    ]
    return (
        Anchor("first step", initial, 0, plan.epoch(0).select(slice(0, 1))),
        Anchor("late step", worn, LATE_STEPS_TAKEN, plan.epoch(1).select(slice(-1, None))),
    )


def _worn(parameter: Parameter, value: Array, stream: Stream) -> Array:
    if not parameter.spread:
        return value + stream.centred(WEAR, *parameter.shape)
    if parameter.max_norm is None:
        return value
    columns = value.reshape(len(value), -1).copy()
    chosen = stream.permutation(columns.shape[1])[:COLUMNS_PAST_MAX_NORM]
    norms = np.linalg.norm(columns[:, chosen].astype(np.float64), axis=0)
    # A limit that training would never reach is not worth wrecking the network for.
    columns[:, chosen] *= np.minimum(1.1 * parameter.max_norm / norms, 100)
    return columns.reshape(value.shape)
