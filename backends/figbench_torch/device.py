"""Making PyTorch ready for a device, and all that only a card can run."""

import os
import shutil
import sys
import sysconfig
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import torch

from figbench.backend.interface import Platform, Precision
from figbench.errors import Unavailable


def prepare(platform: Platform, precision: Precision) -> torch.device:
    if platform == "cuda":
        _require_card()
    elif not shutil.which(compiler := os.environ.get("CXX", _usual_compiler())):
        raise Unavailable(f"torch.compile needs a C++ compiler; install {compiler}, or set CXX.")
    # By default convolutions use TF32 and matrix products do not.
    torch.backends.cuda.matmul.allow_tf32 = precision == "tf32"
    torch.backends.cudnn.allow_tf32 = precision == "tf32"
    torch.backends.cudnn.benchmark = True
    torch.set_flush_denormal(True)  # as XLA and TensorFlow do; Adam's idle moments decay that far
    # The fused helpers compile once for each layer that uses them.
    torch._dynamo.config.recompile_limit = 1024
    torch._dynamo.config.accumulated_recompile_limit = 4096
    return torch.device(platform)


def capture(step: Callable[[], None], rewind: Callable[[], object]) -> Callable[[], None]:
    """Record `step` as one CUDA graph and return its replay. This takes a few real steps."""
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):  # compiling and autotuning cannot be captured
            rewind()
            step()
    torch.cuda.current_stream().wait_stream(side)
    torch.cuda.reset_peak_memory_stats()  # forget the autotuner's scratch
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=side):
        step()
    return graph.replay


def _require_card() -> None:
    if not torch.cuda.is_available():
        raise Unavailable(
            f"PyTorch {torch.__version__} cannot use this card. Install a CUDA build that suits "
            "the driver: see https://pytorch.org/get-started/locally/"
        )
    if torch.cuda.get_device_capability() < (7, 0) or find_spec("triton") is None:
        raise Unavailable(
            "torch.compile needs Triton and a card of compute capability 7.0 or later."
        )
    headers = Path(sysconfig.get_path("include"), "Python.h")
    if not (any(map(shutil.which, (os.environ.get("CC", "gcc"), "clang"))) and headers.exists()):
        raise Unavailable("Triton needs a C compiler and Python's headers: gcc and python3-dev.")


def _usual_compiler() -> str:
    return "clang++" if sys.platform == "darwin" else "g++"
