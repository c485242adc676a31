"""The PyTorch backend."""

from figbench.backend.interface import Backend, Platform, Setup, Trainer
from figbench.storage import cache_folder


def _environment(platform: Platform) -> dict[str, str | None]:
    return {
        "TORCHINDUCTOR_CACHE_DIR": str(cache_folder("inductor")),
        "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE": None,
        "TORCH_COMPILE_DISABLE": None,
        "TORCHDYNAMO_DISABLE": None,
        "TORCHDYNAMO_SUPPRESS_ERRORS": None,
    }


def _open(setup: Setup) -> Trainer:
    from figbench_torch.trainer import TorchTrainer

    return TorchTrainer(setup)


BACKEND = Backend(
    revision=1,
    modules=("torch",),
    install="pip install 'torch>=2.11'",
    libraries=("torch", "triton", "nvidia-cudnn-cu12", "nvidia-cudnn-cu13"),
    environment=_environment,
    open=_open,
)
