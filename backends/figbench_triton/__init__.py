"""The Triton backend: figbench's own fused kernels, with PyTorch for memory, streams and graphs."""

from dataclasses import replace
from pathlib import Path

import figbench_torch
from figbench.backend.interface import Platform


def _environment(platform: Platform, cache: Path) -> dict[str, str | None]:
    return {
        **figbench_torch.BACKEND.environment(platform, cache),
        "TRITON_DEBUG": None,
        "TRITON_DEFAULT_FP_FUSION": "1",  # the default up to 3.9, which warns that it will change
        "TRITON_INTERPRET": None,
    }


BACKEND = replace(
    figbench_torch.BACKEND,
    revision=2,
    trainers={"tuned": "figbench_triton.tuned:Tuned"},
    operations="figbench_triton.operations:TritonOperations",
    modules=("torch", "triton"),  # PyTorch's builds for CUDA bring Triton with them
    environment=_environment,
    predictor="figbench_triton.predictor:TritonPredictor",
    oldest_card=(8, 0),
)
