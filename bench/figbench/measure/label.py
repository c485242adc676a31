"""Holding a result's precision against what was measured."""

from figbench.backend.interface import Precision
from figbench.check.verdict import Finding
from figbench.report.conditions import MeasuredPrecision
from figbench.worker.messages import Failed

_FINEST_FIRST: tuple[Precision, ...] = ("fp32", "tf32", "bf16")
_TOO_EXACT_FOR_BF16 = 3e-5
"""A hundredth of the error of one product in bfloat16."""


def mislabelled(
    label: Precision, measured: MeasuredPrecision, findings: list[Finding]
) -> Failed | None:
    product, convolution = measured.matrix_product.precision, measured.convolution.precision
    coarsest = max(map(_FINEST_FIRST.index, (product, convolution)))
    # A library may keep one operation finer where that is faster. With both, the label is empty.
    if coarsest != _FINEST_FIRST.index(label):
        return Failed(
            "wrong_result" if coarsest > _FINEST_FIRST.index(label) else "unsupported",
            f"{label} was asked for, but products ran at {product} and convolutions at "
            f"{convolution}",
        )
    # The probe shares the step's TF32 switches, but casts to bfloat16 on its own.
    gradients = [found for found in findings if "gradient" in found.what]
    errors = [found.error or 0 for found in gradients or findings]
    if label == "bf16" and max(errors) < _TOO_EXACT_FOR_BF16:
        return Failed("unsupported", "bf16 was asked for, but the step is as exact as float32")
    return None
