"""Making TensorFlow ready for a device, reading its allocator, and single operations on it."""

from typing import Any

import numpy as np
import tensorflow as tf

from figbench.backend.interface import Operations, Platform, Precision
from figbench.errors import Unavailable
from figbench.portable import Array

CARD = "GPU:0"


def prepare(platform: Platform, precision: Precision) -> None:
    if platform == "cuda" and not tf.config.list_physical_devices("GPU"):
        raise Unavailable(
            "TensorFlow cannot use this card. Install a build that can with: figbench setup keras"
        )
    if tf.config.functions_run_eagerly():
        raise Unavailable("something in this Python, such as a sitecustomize, disables graphs.")
    tf.config.experimental.enable_tensor_float_32_execution(precision == "tf32")


def require_placed(platform: Platform, variables: list[Any]) -> None:
    for variable in variables:
        if platform == "cuda" and "GPU" not in variable.value.device:
            raise Unavailable(f"TensorFlow did not place {variable.path} on the card.")


def forget_peak(platform: Platform) -> None:
    if platform == "cuda":
        tf.config.experimental.reset_memory_stats(CARD)


def allocator_peak_bytes(platform: Platform) -> int | None:
    return int(tf.config.experimental.get_memory_info(CARD)["peak"]) if platform == "cuda" else None


def _assign_negation(variable: Any) -> None:
    variable.assign(-variable)


_negate = tf.function(_assign_negation, jit_compile=True)


class TensorFlowOperations(Operations):
    def __init__(self, platform: Platform, precision: Precision) -> None:
        self._platform, self._precision = platform, precision
        self._device = CARD if platform == "cuda" else "CPU:0"
        self._type = tf.bfloat16 if precision == "bf16" else tf.float32

    def prepare(self) -> None:
        prepare(self._platform, self._precision)

    def stage(self, array: Array) -> Any:
        with tf.device("CPU:0"):
            return tf.constant(array)

    def send(self, staged: Any) -> Any:
        # A tensor remembers its copy on a card and is not sent twice, so make a new one of it.
        with tf.device("CPU:0"):
            fresh = tf.raw_ops.Identity(input=staged)
        with tf.device(self._device):
            return tf.raw_ops.Identity(input=fresh)

    def operand(self, tensor: Any) -> Any:
        return tf.cast(tensor, self._type)

    def negate(self, tensor: Any) -> Any:
        # Only a variable can be changed where it is.
        variable = tensor if isinstance(tensor, tf.Variable) else tf.Variable(tensor)
        _negate(variable)
        return variable

    def convolve(self, x: Any, kernel: Any) -> Any:
        return tf.nn.conv2d(x, kernel, 1, "VALID")

    def wait(self, tensor: Any) -> None:
        tf.test.experimental.sync_devices()

    def fetch(self, tensor: Any) -> Array:
        return np.asarray(tf.cast(tensor, tf.float32))
