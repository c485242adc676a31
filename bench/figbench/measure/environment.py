"""A worker's environment variables."""

import os
from collections.abc import Mapping

from figbench.backend.interface import Backend
from figbench.report.format import Device

# These would change the precision behind the label's back.
_REMOVED = (
    "DNNL_DEFAULT_FPMATH_MODE",
    "NVIDIA_TF32_OVERRIDE",
    "ONEDNN_DEFAULT_FPMATH_MODE",
)

# By default glibc hands every large tensor back to the kernel and faults it in again next step.
_KEEP_FREED_MEMORY = {
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(2**40),
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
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


def worker_environment(backend: Backend, device: Device) -> dict[str, str]:
    variables: dict[str, str | None] = {
        **_KEEP_FREED_MEMORY,
        **os.environ,
        **dict.fromkeys(_REMOVED),
        # The worker can reach the card that the report names, and no other.
        "CUDA_VISIBLE_DEVICES": device.uuid or "",
        **backend.environment(device.platform),
    }
    return {name: value for name, value in variables.items() if value is not None}


def recorded(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: environment[name] for name in sorted(_RECORDED) if name in environment}
