"""A worker's environment variables."""

import os
from collections.abc import Mapping
from pathlib import Path

from figbench.backend.interface import Backend, Mode
from figbench.report.format import Device

# These would change the precision behind the label's back.
_REMOVED = (
    "DNNL_DEFAULT_FPMATH_MODE",
    "NVIDIA_TF32_OVERRIDE",
    "ONEDNN_DEFAULT_FPMATH_MODE",
)

# By default glibc hands every large tensor back to the kernel and faults it in again next step.
# Stock mode leaves that so, as ordinary code does.
_KEEP_FREED_MEMORY = {
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(2**40),
    # Small cached chunks keep freed tensors from merging, and the heap then grows for many steps.
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1:glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0",
}

# Named one by one, so that no secret or personal path reaches a report.
_RECORDED = (
    *_KEEP_FREED_MEMORY,
    "CUBLAS_WORKSPACE_CONFIG",
    "CUDA_LAUNCH_BLOCKING",
    "MKL_NUM_THREADS",
    "OMP_NUM_THREADS",
    "PYTORCH_ALLOC_CONF",
    "PYTORCH_CUDA_ALLOC_CONF",
    "TF_ENABLE_ONEDNN_OPTS",
    "TF_NUM_INTEROP_THREADS",
    "TF_NUM_INTRAOP_THREADS",
    "TF_XLA_FLAGS",
    "XLA_FLAGS",
)


def worker_environment(backend: Backend, device: Device, mode: Mode, cache: Path) -> dict[str, str]:
    variables = {
        **({**_KEEP_FREED_MEMORY, **backend.tuned_variables} if mode == "tuned" else {}),
        **os.environ,
        **backend.environment(device.platform, cache),
        **fixed_settings(backend, device, cache),
    }
    return {name: value for name, value in variables.items() if value is not None}


def fixed_settings(backend: Backend, device: Device, cache: Path) -> dict[str, str | None]:
    """Those on which the result's labels rest. None means unset."""
    own = backend.environment(device.platform, cache)
    return {
        **dict.fromkeys([*_REMOVED, *(name for name, value in own.items() if value is None)]),
        # The worker can reach the card that the report names, and no other.
        "CUDA_VISIBLE_DEVICES": device.uuid or "",
    }


def recorded(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: environment[name] for name in sorted(_RECORDED) if name in environment}
