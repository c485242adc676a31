"""The JAX backend, on flax and optax."""

from pathlib import Path

from figbench.backend.interface import Backend, Platform, Wheels

JAX_PLUGINS = ("jax-cuda12-plugin", "jax-cuda13-plugin")
JAX_LIBRARIES = ("jax", "jaxlib", *JAX_PLUGINS, "nvidia-cudnn-cu12", "nvidia-cudnn-cu13")
JAX_OPERATIONS = "figbench_jax.operations:JaxOperations"


def jax_environment(platform: Platform, cache: Path) -> dict[str, str | None]:
    return {
        "JAX_PLATFORMS": platform,  # with one platform named, JAX fails rather than falls back
        "JAX_COMPILATION_CACHE_DIR": str(cache),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        "XLA_PYTHON_CLIENT_ALLOCATOR": None,
        "JAX_DISABLE_JIT": None,
        "JAX_ENABLE_X64": None,
        "JAX_PLATFORM_NAME": None,
    }


def jax_requirement(wheels: Wheels) -> str:
    return f"jax[cuda{wheels.cuda}]>=0.10" if wheels.cuda else "jax>=0.10"


BACKEND = Backend(
    revision=7,
    trainers={"stock": "figbench_jax.stock:Stock", "tuned": "figbench_jax.tuned:Tuned"},
    operations=JAX_OPERATIONS,
    modules=("jax", "flax", "optax"),
    requirements=lambda wheels: (jax_requirement(wheels), "flax>=0.12", "optax>=0.2.6"),
    libraries=(*JAX_LIBRARIES, "flax", "optax"),
    cuda_distributions=JAX_PLUGINS,
    environment=jax_environment,
    predictor="figbench_jax.predictor:JaxPredictor",
    native="figbench_jax.layers:native",
)
