"""The PyTorch backend."""

from pathlib import Path

from figbench.backend.interface import Backend, Platform, Wheels


def _environment(platform: Platform, cache: Path) -> dict[str, str | None]:
    return {
        "TORCHINDUCTOR_CACHE_DIR": str(cache),
        "TRITON_CACHE_DIR": str(cache / "triton"),
        "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE": None,
        "TORCH_COMPILE_DISABLE": None,
        "TORCHDYNAMO_DISABLE": None,
        "TORCHDYNAMO_SUPPRESS_ERRORS": None,
        # Inductor can hand its code over for storing only through its caches.
        "TORCH_COMPILE_FORCE_DISABLE_CACHES": None,
        "TORCHINDUCTOR_FORCE_DISABLE_CACHES": None,
        "TORCHINDUCTOR_AUTOGRAD_CACHE": None,
        "TORCHINDUCTOR_FX_GRAPH_CACHE": None,
    }


def _requirements(wheels: Wheels) -> tuple[str, ...]:
    if wheels.cuda is None:
        return ("torch>=2.11", "--torch-backend=cpu")
    if wheels.cuda >= 13:
        return ("torch>=2.11",)  # PyPI's build
    if wheels.compute_capability and wheels.compute_capability >= (10, 0):
        return ("torch>=2.11", "--torch-backend=cu128")  # the first to know Blackwell
    return ("torch>=2.11,<2.15", "--torch-backend=cu126")  # the last to know Pascal and Volta


BACKEND = Backend(
    revision=7,
    trainers={"stock": "figbench_torch.stock:Stock", "tuned": "figbench_torch.tuned:Tuned"},
    operations="figbench_torch.operations:TorchOperations",
    modules=("torch",),
    requirements=_requirements,
    libraries=("torch", "triton", "nvidia-cudnn-cu12", "nvidia-cudnn-cu13"),
    cuda_distributions=("torch",),
    environment=_environment,
    predictor="figbench_torch.predictor:TorchPredictor",
    native="figbench_torch.native:native",
)
