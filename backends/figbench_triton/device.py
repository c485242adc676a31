"""Whether the kernels can run here, and at what precision."""

import torch
import triton

from figbench.backend.interface import Platform, Precision
from figbench.errors import Unavailable
from figbench_torch import device
from figbench_triton.forms import Arithmetic

OLDEST_TRITON = (3, 6)


def prepare(platform: Platform, precision: Precision) -> tuple[torch.device, Arithmetic]:
    """Only tests reach the interpreter: no worker is started on a CPU, or with it switched on."""
    if tuple(map(int, triton.__version__.split(".")[:2])) < OLDEST_TRITON:
        raise Unavailable(
            f"The triton backend needs Triton 3.6 or later, not {triton.__version__}. Install it "
            "with: figbench setup triton"
        )
    interpreted = bool(triton.knobs.runtime.interpret)
    if platform == "cpu" and not interpreted:
        raise Unavailable("The triton backend needs an NVIDIA card.")
    if platform == "cuda" and interpreted:
        raise Unavailable("something in this Python, such as a sitecustomize, interprets Triton.")
    found = device.prepare(platform, precision, backend="triton")
    if platform == "cuda":
        device.require_c_compiler(otherwise="")
    return found, Arithmetic.of(precision, interpreted)
