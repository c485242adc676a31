"""Holding a backend's evidence against the reference's expectations."""

import math
from collections.abc import Iterable
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from figbench.check.bounds import (
    CLOSE_CALL_FACTOR,
    MOST_ROUNDING,
    SMALL_TENSOR_SHARE,
    UPDATE,
    Bounds,
)
from figbench.check.evidence import Evidence, StepEvidence
from figbench.check.expectation import Expectation
from figbench.spec.workload import Workload

_ALL_ZERO = "is all zero, which proves nothing; try another --seed, or a wider network"
_LOST_IN_ROUNDING = "an update this small is mostly lost in float32; try a higher optimizer.rate"


class Finding(Struct, frozen=True):
    """One comparison with the reference. The error is null if there is no finite one."""

    what: str
    error: float | None
    bound: Annotated[float, Meta(gt=0)]
    note: str | None = None

    @property
    def share_of_bound(self) -> float:
        return math.inf if self.error is None else self.error / self.bound

    @property
    def passed(self) -> bool:
        return self.share_of_bound <= 1

    def __str__(self) -> str:
        if self.error is None:
            return f"{self.what} {self.note or 'is not a finite number'}"
        note = f" ({self.note})" if self.note else ""
        return f"{self.what} is off by {self.error:.2g}, where {self.bound:.2g} is allowed{note}"


def finding(what: str, error: float, bound: float, note: str | None = None) -> Finding:
    return Finding(what, float(error) if math.isfinite(error) else None, float(bound), note)


def worst(findings: Iterable[Finding]) -> Finding:
    return max(findings, key=lambda found: found.share_of_bound)


def judge(
    workload: Workload, evidence: Evidence, expected: list[Expectation], bounds: Bounds
) -> list[Finding]:
    findings = []
    for step, expectation in zip(evidence.steps, expected, strict=True):
        findings += judge_step(workload, step, expectation, bounds)
    if evidence.sequence_error is not None:
        findings.append(finding("a run of two steps", evidence.sequence_error, bounds.sequence))
    return findings


def judge_step(
    workload: Workload, step: StepEvidence, expected: Expectation, bounds: Bounds
) -> list[Finding]:
    """The loss, the step count, the worst tensor's gradient and the worst tensor's update."""
    prefix = f"{expected.name}: the"
    whole = math.hypot(*(np.linalg.norm(gradient) for gradient in expected.gradients))
    if whole == 0:
        return [Finding(f"{prefix} gradient", None, bounds.gradient, _ALL_ZERO)]

    names = [
        f"layer {number} ({node.layer.kind}) {parameter.name}"
        for number, node in enumerate(workload.nodes, start=1)
        for parameter in node.parameters
    ]
    gradients, updates = [], []
    for name, tensor, gradient, leeway in zip(
        names, step.tensors, expected.gradients, expected.leeways, strict=True
    ):
        size = max(float(np.linalg.norm(gradient)), SMALL_TENSOR_SHARE * whole)
        error = float(np.linalg.norm(tensor.gradient - gradient)) / size
        rounding = tensor.rounding / size
        bound = bounds.gradient + CLOSE_CALL_FACTOR * leeway / size + min(rounding, MOST_ROUNDING)
        note = _LOST_IN_ROUNDING if rounding > MOST_ROUNDING else None
        gradients.append(finding(f"{prefix} gradient of {name}", error, bound, note))
        updates.append(finding(f"{prefix} update of {name}", tensor.update_error, UPDATE))
    # A loss near zero is a difference of larger numbers, so its error is taken as absolute.
    loss_error = abs(step.loss - expected.loss) / max(expected.loss, 1)
    return [
        finding(f"{prefix} loss", loss_error, bounds.loss),
        finding(f"{prefix} optimizer's step count", abs(step.steps_counted - 1), 0.5),
        worst(gradients),
        worst(updates),
    ]
