"""Making JAX ready for a device, and reading its allocator. Keras on JAX uses this too."""

from typing import Any

import jax

from figbench.backend.interface import Platform, Precision
from figbench.errors import Unavailable


def prepare(platform: Platform, precision: Precision) -> None:
    try:
        jax.devices(platform)
    except (RuntimeError, AssertionError) as error:  # the latter if JAX sees no card at all
        raise Unavailable(
            "JAX cannot use this card. Install with: pip install 'jax[cuda13]' "
            f"(or 'jax[cuda12]' before driver 580). JAX said: {error!r}"
        ) from error
    # "default" is TF32 on a card that has it. "tensorfloat32" would rule out XLA's Triton products.
    name = {"fp32": "float32", "tf32": "default"}[precision]
    jax.config.update("jax_default_matmul_precision", name)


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
