"""The JAX backend, on flax and optax."""

from figbench.backend.interface import Backend, Platform, Setup, Trainer
from figbench.storage import cache_folder

JAX_LIBRARIES = ("jax", "jaxlib", "nvidia-cudnn-cu12", "nvidia-cudnn-cu13")


def jax_environment(platform: Platform) -> dict[str, str | None]:
    return {
        "JAX_PLATFORMS": platform,  # with one platform named, JAX fails rather than falls back
        "JAX_COMPILATION_CACHE_DIR": str(cache_folder("jax")),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        "XLA_PYTHON_CLIENT_ALLOCATOR": None,
        "JAX_DISABLE_JIT": None,
        "JAX_ENABLE_X64": None,
        "JAX_PLATFORM_NAME": None,
    }


def _open(setup: Setup) -> Trainer:
    from figbench_jax.trainer import JaxTrainer

    return JaxTrainer(setup)


BACKEND = Backend(
    revision=1,
    modules=("jax", "flax", "optax"),
    install="pip install 'jax>=0.10' flax optax",
    libraries=(*JAX_LIBRARIES, "flax", "optax"),
    environment=jax_environment,
    open=_open,
)
