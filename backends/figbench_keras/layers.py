"""The spec's layers as Keras's own, and the two that it lacks."""

from typing import Any, assert_never

import keras
from keras import ops

from figbench.backend.srelu import srelu
from figbench.backend.tracing import TraceGuard
from figbench.plan.warps import source_pixels
from figbench.portable import Array
from figbench.spec import layers
from figbench.spec.workload import Node


def lower_natively(node: Node) -> Any:
    match layer := node.layer:
        case layers.Conv():
            return lower_conv(layer)
        case layers.Dense():
            return keras.layers.Dense(layer.units, **kernel_settings(layer.max_norm))
        case layers.ReLU():
            return keras.layers.ReLU()
        case layers.SReLU():
            return SReLU(node)
        case layers.MaxPool():
            return keras.layers.MaxPooling2D(layer.size, layer.stride, layer.padding)
        case layers.GlobalAveragePool():
            return keras.layers.GlobalAveragePooling2D()
        case layers.Flatten():
            return keras.layers.Flatten()
        case layers.Dropout():
            return keras.layers.Dropout(layer.rate)
        case _:
            assert_never(layer)


def lower_conv(conv: layers.Conv, kind: Any = keras.layers.Conv2D) -> Any:
    geometry = (conv.filters, conv.kernel, conv.stride, conv.padding)
    return kind(*geometry, **kernel_settings(conv.max_norm))


def kernel_settings(
    max_norm: float | None, kind: Any = keras.constraints.MaxNorm
) -> dict[str, Any]:
    # The plan supplies the values, so none are drawn here.
    constraint = None if max_norm is None else kind(max_norm)
    return {"kernel_initializer": "zeros", "kernel_constraint": constraint}


class SReLU(keras.layers.Layer):
    def __init__(self, node: Node) -> None:
        super().__init__()
        self.params = [
            self.add_weight(each.shape, "zeros", name=each.name, autocast=False)
            for each in node.parameters
        ]

    def call(self, x: Any) -> Any:
        return float32_srelu(x, [param.value for param in self.params])


class WarpAndScale(keras.layers.Layer):
    def __init__(self, offset: Array, guard: TraceGuard) -> None:
        super().__init__()
        self._guard = guard
        self.offset = constant_weight(self, offset)

    def call(self, pictures: Any, warps: Any = None) -> Any:
        self._guard.tracing()
        return warp_and_scale(self.offset.value, pictures, warps)


def constant_weight(layer: Any, array: Array) -> Any:
    """A weight, because JAX would bake a plain attribute into the program."""
    kind = array.dtype.name
    weight = layer.add_weight(array.shape, "zeros", kind, trainable=False, autocast=False)
    weight.assign(array)
    return weight


def float32_srelu(x: Any, params: Any) -> Any:
    return ops.cast(srelu(ops.cast(x, "float32"), params, ops), x.dtype)


def warp_and_scale(offset: Any, x: Any, warps: Any) -> Any:
    """From uint8 to float32, both (batch, height, width, channels). `warps` may be None."""
    if warps is not None:
        count, height, width, channels = ops.shape(x)
        sources = source_pixels(warps, int32_range(height), int32_range(width), ops)
        sources += int32_range(count)[:, None, None] * (height * width)
        x = ops.take(ops.reshape(x, (-1, channels)), sources, axis=0)
    return (ops.cast(x, "float32") - offset) / 255


def int32_range(stop: Any) -> Any:
    return ops.arange(stop, dtype="int32")
