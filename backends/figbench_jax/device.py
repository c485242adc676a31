"""Making JAX ready for a device, and reading its allocator. Keras on JAX uses this too."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from figbench.backend.interface import WIDENED_BF16, Mode, Platform, Precision, Serving, Setup
from figbench.errors import Unavailable
from figbench.spec.cost import nominal_step_seconds

LONG_STEP_SECONDS = 0.1

# XLA's default list also has convolutions, on which YNNPACK takes up to four times Eigen's time.
_WITHOUT_YNN_CONVOLUTIONS = {
    "xla_cpu_experimental_ynn_fusion_type": (
        "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT,LIBRARY_FUSION_TYPE_REDUCE"
    )
}


def prepare(platform: Platform, precision: Precision) -> None:
    try:
        jax.devices(platform)
    except (RuntimeError, AssertionError) as error:  # the latter if JAX sees no card at all
        raise Unavailable(
            "JAX cannot use this card. Install a build that suits the driver with `figbench setup "
            "jax`, or `figbench setup keras-jax` for Keras. JAX said: "
            + (str(error) or "it sees no card")
        ) from error
    config: Any = jax.config
    if config.jax_disable_jit or config.jax_enable_x64:
        raise Unavailable(
            "something in this Python, such as a sitecustomize, disables JAX's compiler or "
            "enables float64."
        )
    # "default" is TF32 on a card that has it. "tensorfloat32" would rule out XLA's Triton products.
    config.update("jax_default_matmul_precision", "float32" if precision == "fp32" else "default")


def prepare_tuned(setup: Setup) -> None:
    if _runs_inline(setup):  # JAX reads this once, when it first finds its devices
        config: Any = jax.config
        config.update("jax_cpu_enable_async_dispatch", False)
    prepare(setup.platform, setup.precision)


def _runs_inline(setup: Setup) -> bool:
    """A queued step takes its scratch before the last has given its own back. Only a short step
    gains enough from the queue to be worth that."""
    return setup.platform == "cpu" and nominal_step_seconds(setup.workload) >= LONG_STEP_SECONDS


def compute_type(precision: Precision) -> Any:
    return jnp.bfloat16 if precision == "bf16" else jnp.float32


def choices(setup: Setup | Serving, mode: Mode) -> tuple[str, ...]:
    # XLA on a CPU rounds operands to bfloat16, but then multiplies them as float32.
    widened = (WIDENED_BF16,) if (setup.platform, setup.precision) == ("cpu", "bf16") else ()
    eigen = ("eigen-convolutions",) if mode == "tuned" and prefers_eigen(setup.platform) else ()
    inline = mode == "tuned" and isinstance(setup, Setup) and _runs_inline(setup)
    return *widened, *eigen, *("inline-dispatch",) * inline


def prefers_eigen(platform: Platform) -> bool:
    # The option is experimental, so it is given only to the releases on which it was measured.
    return platform == "cpu" and jax.__version_info__ < (0, 13)


def tuned_jit(platform: Platform, function: Callable[..., Any], donate: bool) -> Any:
    """`donate` gives up the first argument's memory."""
    options = _WITHOUT_YNN_CONVOLUTIONS if prefers_eigen(platform) else None
    return jax.jit(function, donate_argnums=0 if donate else (), compiler_options=options)


def allocator_peak_bytes() -> int | None:
    """The live arrays, plus the scratch that XLA allocates for a call of the step.

    The allocator's own peak cannot be reset, so it would include the autotuner's scratch.
    """
    device: Any = jax.devices()[0]
    stats = device.memory_stats()
    if not stats:
        return None
    return int(stats["bytes_in_use"]) + largest_scratch_bytes()


def largest_scratch_bytes() -> int:
    device: Any = jax.devices()[0]
    executables = device.client.live_executables()
    return max(int(each.get_compiled_memory_stats().temp_size_in_bytes) for each in executables)
