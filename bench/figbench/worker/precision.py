"""Measuring the precision that a framework really computes at."""

from typing import Any

import numpy as np

from figbench.backend.interface import Operations, Precision
from figbench.portable import Array, Stream
from figbench.reference.layers import conv
from figbench.report.conditions import MeasuredPrecision, Rounding
from figbench.spec.layers import Conv

# Float32 errs by 1e-7, or 1e-5 through Winograd's form. TF32 errs by 3e-4 if it rounds and 7e-4
# if it truncates, and bfloat16 by 2e-3 or more.
LARGEST_ERRORS: dict[Precision, float] = {"fp32": 6e-5, "tf32": 1.3e-3}


def measure_precision(operations: Operations) -> MeasuredPrecision:
    """The shapes are large and even enough for libraries to choose their matrix units."""
    stream = Stream("precision")
    a, b = (stream.centred(1, 512, 512) for _ in range(2))
    x, kernel = stream.centred(1, 8, 18, 18, 64), stream.centred(1, 3, 3, 64, 64)

    def sent(array: Array) -> Any:
        return operations.operand(operations.send(operations.stage(array)))

    def rounding(tensor: Any, exact: Array) -> Rounding:
        error = float(np.linalg.norm(operations.fetch(tensor) - exact) / np.linalg.norm(exact))
        fitting = (name for name, largest in LARGEST_ERRORS.items() if error <= largest)
        return Rounding(error if error < 1 else 1.0, next(fitting, "bf16"))

    convolved, _ = conv(
        x.astype(np.float64), [kernel, np.zeros(64)], Conv(64, 3).window(x.shape[1:])
    )
    return MeasuredPrecision(
        matrix_product=rounding(sent(a) @ sent(b), a.astype(np.float64) @ b),
        convolution=rounding(operations.convolve(sent(x), sent(kernel)), convolved),
    )
