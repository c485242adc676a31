"""Making PyTorch ready for a device."""

import os
import shutil
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path

import torch

from figbench.backend.interface import Platform, Precision
from figbench.errors import Unavailable

_OR_STOCK = "--mode stock needs none."


def prepare(platform: Platform, precision: Precision, backend: str = "torch") -> torch.device:
    if platform == "cuda" and not (torch.version.cuda and torch.cuda.is_available()):
        raise Unavailable(
            f"PyTorch {torch.__version__} cannot use this card. Install a build that suits the "
            f"driver with: figbench setup {backend}"
        )
    # By default convolutions use TF32 and matrix products do not.
    torch.backends.cuda.matmul.allow_tf32 = precision == "tf32"
    torch.backends.cudnn.allow_tf32 = precision == "tf32"
    return torch.device(platform)


def prepare_tuned(platform: Platform, precision: Precision) -> torch.device:
    device = prepare(platform, precision)
    if platform == "cuda":
        _require_triton()
    elif not shutil.which(compiler := os.environ.get("CXX", _usual_compiler())):
        raise Unavailable(
            f"torch.compile needs a C++ compiler, and {compiler} was not found. Install one, as "
            f"with `apt install g++`, or set CXX. {_OR_STOCK}"
        )
    if torch._dynamo.config.disable or torch._dynamo.config.suppress_errors:
        raise Unavailable("something in this Python, such as a sitecustomize, disables Dynamo.")
    torch.backends.cudnn.benchmark = True
    torch.set_flush_denormal(True)  # as XLA and TensorFlow do; Adam's idle moments decay that far
    # A card's blocks and updates compile once for each layer that uses them.
    torch._dynamo.config.recompile_limit = 1024
    torch._dynamo.config.accumulated_recompile_limit = 4096
    return device


def autocast(platform: Platform, precision: Precision) -> torch.autocast:
    # A CUDA graph cannot capture the cache, and no weight is used twice.
    return torch.autocast(platform, torch.bfloat16, precision == "bf16", cache_enabled=False)


def allocator_peak_bytes(device: torch.device) -> int | None:
    return torch.cuda.max_memory_allocated() if device.type == "cuda" else None


def _require_triton() -> None:
    if torch.cuda.get_device_capability() < (7, 0):
        raise Unavailable(
            "torch.compile needs a card of compute capability 7.0 or later. Use --mode stock."
        )
    if find_spec("triton") is None:
        raise Unavailable("torch.compile needs Triton. Install it with: figbench setup torch")
    require_c_compiler(otherwise=f" {_OR_STOCK}")


def require_c_compiler(otherwise: str) -> None:
    headers = Path(sysconfig.get_path("include"), "Python.h")
    if not (any(map(shutil.which, (os.environ.get("CC", "gcc"), "clang"))) and headers.exists()):
        raise Unavailable(
            "Triton needs a C compiler and Python's headers. Install them, as with "
            f"`apt install gcc python3-dev`.{otherwise}"
        )


def _usual_compiler() -> str:
    return "clang++" if sys.platform == "darwin" else "g++"
