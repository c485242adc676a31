"""The spec's layers in Keras."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, assert_never

import keras
from keras import ops

from figbench.backend import pooling
from figbench.backend.srelu import srelu, srelu_gradients
from figbench.data.dataset import Dataset
from figbench.plan.masks import keep_mask
from figbench.plan.warps import source_pixels
from figbench.spec import layers
from figbench.spec.layers import Window
from figbench.spec.workload import Node


@dataclass(frozen=True)
class Execution:
    on_cpu: bool
    compile_part: Callable[[Callable[..., Any]], Callable[..., Any]] | None = None
    """Compiles a chain of elementwise operations. None if XLA compiles the whole step."""

    @property
    def whole_step(self) -> bool:
        return self.compile_part is None

    def fuse(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return self.compile_part(function) if self.compile_part else function


def lower(node: Node, execution: Execution) -> Any:
    match layer := node.layer:
        case layers.Conv():
            return keras.layers.Conv2D(
                layer.filters, layer.kernel, layer.stride, layer.padding, **_kernel(layer.max_norm)
            )
        case layers.Dense():
            return keras.layers.Dense(layer.units, **_kernel(layer.max_norm))
        case layers.ReLU():
            return keras.layers.ReLU()
        case layers.SReLU():
            return SReLU(node, execution)
        case layers.MaxPool():
            window = layer.window(node.input_shape)
            if execution.whole_step and pooling.unrolls(window):
                return SlicedMaxPool(window)
            return keras.layers.MaxPooling2D(layer.size, layer.stride, layer.padding)
        case layers.GlobalAveragePool():
            return keras.layers.GlobalAveragePooling2D()
        case layers.Flatten():
            return keras.layers.Flatten()
        case layers.Dropout():
            return Dropout(layer.rate, node.dropouts_before, execution)
        case _:
            assert_never(layer)


def _kernel(max_norm: float | None) -> dict[str, Any]:
    # The plan supplies the values, so none are drawn here.
    constraint = None if max_norm is None else keras.constraints.MaxNorm(max_norm)
    return {"kernel_initializer": "zeros", "kernel_constraint": constraint}


class Batch(keras.layers.Layer):
    """Gathers, augments and scales a batch from pictures that stay on the device."""

    def __init__(self, dataset: Dataset, augmented: bool, execution: Execution) -> None:
        super().__init__()
        self._augmented = augmented
        self._prepare = execution.fuse(self._warp_and_scale)
        # Weights, because JAX would bake a plain attribute into the program as a constant.
        self.pictures, self.offset = (
            self.add_weight(array.shape, "zeros", array.dtype.name, trainable=False)
            for array in (dataset.pictures, dataset.offset)
        )
        self.pictures.assign(dataset.pictures)
        self.offset.assign(dataset.offset)
        self.built = True

    def call(self, indices: Any, warps: Any) -> Any:
        x = ops.take(self.pictures.value, indices, axis=0)
        return self._prepare(x, warps, self.offset.value)

    def _warp_and_scale(self, x: Any, warps: Any, offset: Any) -> Any:
        if self._augmented:
            count, height, width, channels = x.shape
            sources = source_pixels(warps, _range(height), _range(width), ops)
            sources += _range(count)[:, None, None] * (height * width)
            x = ops.take(ops.reshape(x, (-1, channels)), sources, axis=0)
        return (ops.cast(x, "float32") - offset) / 255


class SlicedMaxPool(keras.layers.Layer):
    def __init__(self, window: Window) -> None:
        super().__init__()
        self._window = window

    def call(self, x: Any) -> Any:
        shape, window = tuple(x.shape), self._window

        def with_gradient(x: Any) -> Any:
            y, winner = pooling.max_pool(x, window, ops)
            return y, lambda dy: pooling.max_pool_gradient(dy, winner, shape, window, ops)

        return ops.custom_gradient(with_gradient)(x)


class SReLU(keras.layers.Layer):
    def __init__(self, node: Node, execution: Execution) -> None:
        super().__init__()
        self.params = [self.add_weight(p.shape, "zeros", name=p.name) for p in node.parameters]
        self._forward = execution.fuse(lambda x, params: srelu(x, params, ops))
        self._backward = execution.fuse(
            lambda x, params, dy: srelu_gradients(x, params, dy, ops, execution.on_cpu)
        )

    def call(self, x: Any) -> Any:
        def with_gradient(x: Any, *params: Any) -> Any:
            def gradients(dy: Any) -> Any:
                dx, d_params = self._backward(x, params, dy)
                return dx, *d_params

            return self._forward(x, params), gradients

        return ops.custom_gradient(with_gradient)(x, *(param.value for param in self.params))


class Dropout(keras.layers.Layer):
    """Dropout with the plan's masks. `keys` holds a pair for each of the network's dropouts."""

    def __init__(self, rate: float, number: int, execution: Execution) -> None:
        super().__init__()
        self._rate, self._number = rate, number
        self._scale = execution.fuse(self._mask_scale)

    def call(self, x: Any, keys: Any) -> Any:
        return x * self._scale(keys[self._number], tuple(x.shape))

    def _mask_scale(self, key: Any, shape: tuple[int, ...]) -> Any:
        keep = keep_mask(ops.reshape(_range(math.prod(shape)), shape), key, self._rate, ops)
        return ops.cast(keep, "float32") * (1 / (1 - self._rate))


def _range(stop: int) -> Any:
    return ops.arange(stop, dtype="int32")
