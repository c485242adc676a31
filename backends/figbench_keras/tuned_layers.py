"""The layers that tuned mode replaces: hand-written gradients, the plan's masks, resident data."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import keras
from keras import ops

from figbench.backend import pooling
from figbench.backend.srelu import srelu_gradients
from figbench.data.dataset import Dataset
from figbench.plan.masks import keep_mask
from figbench.spec import layers
from figbench.spec.layers import Window
from figbench.spec.workload import Node
from figbench_keras.layers import (
    SReLU,
    constant_weight,
    float32_srelu,
    int32_range,
    lower_natively,
    warp_and_scale,
)


@dataclass(frozen=True)
class Execution:
    on_cpu: bool
    compile_part: Callable[[Callable[..., Any]], Callable[..., Any]] | None = None
    """Compiles a chain of elementwise operations. None if XLA compiles the whole step."""

    compile_whole: Callable[[Callable[..., Any], bool], Callable[..., Any]] | None = None
    """Compiles a step, donating its state or not, in place of Keras, which passes no options."""

    @property
    def whole_step(self) -> bool:
        return self.compile_part is None

    def fuse(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return self.compile_part(function) if self.compile_part else function

    def compile(self, model: Any, optimizer: Any = None) -> None:
        by_keras = self.whole_step and not self.compile_whole
        model.compile(optimizer, jit_compile=by_keras)
        if model.jit_compile != by_keras:
            raise RuntimeError("Keras declined to compile the step with XLA")
        if self.compile_whole:
            model.train_step = self.compile_whole(model.train_step, True)
            model.predict_step = self.compile_whole(model.predict_step, False)


def lower(node: Node, execution: Execution) -> Any:
    match layer := node.layer:
        case layers.SReLU():
            return FusedSReLU(node, execution)
        case layers.MaxPool() if execution.whole_step:
            if pooling.unrolls(window := layer.window(node.input_shape)):
                return SlicedMaxPool(window)
        case layers.Dropout():
            return Dropout(layer.rate, node.dropouts_before, execution)
    return lower_natively(node)


class Batch(keras.layers.Layer):
    """Gathers, augments and scales a batch from pictures that stay on the device."""

    def __init__(self, dataset: Dataset, augmented: bool, execution: Execution) -> None:
        super().__init__()
        self._augmented = augmented
        self._prepare = execution.fuse(warp_and_scale)
        self.pictures = constant_weight(self, dataset.pictures)
        self.offset = constant_weight(self, dataset.offset)
        self.built = True

    def call(self, indices: Any, warps: Any) -> Any:
        x = ops.take(self.pictures.value, indices, axis=0)
        return self._prepare(self.offset.value, x, warps if self._augmented else None)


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


class FusedSReLU(SReLU):
    def __init__(self, node: Node, execution: Execution) -> None:
        super().__init__(node)
        self._on_cpu = execution.on_cpu
        self._forward = execution.fuse(float32_srelu)
        self._backward = execution.fuse(self._gradients)

    def call(self, x: Any) -> Any:
        def with_gradient(x: Any, *params: Any) -> Any:
            return self._forward(x, params), lambda dy: self._backward(x, params, dy)

        return ops.custom_gradient(with_gradient)(x, *(param.value for param in self.params))

    def _gradients(self, x: Any, params: Any, dy: Any) -> Any:
        wide_x, wide_dy = ops.cast(x, "float32"), ops.cast(dy, "float32")
        dx, d_params = srelu_gradients(wide_x, params, wide_dy, ops, self._on_cpu)
        return ops.cast(dx, x.dtype), *d_params


class Dropout(keras.layers.Layer):
    """Dropout with the plan's masks. `keys` holds a pair for each of the network's dropouts."""

    def __init__(self, rate: float, number: int, execution: Execution) -> None:
        super().__init__()
        self._rate, self._number = rate, number
        self._scale = execution.fuse(self._mask_scale)

    def call(self, x: Any, keys: Any) -> Any:
        return x * self._scale(keys[self._number], tuple(x.shape))

    def _mask_scale(self, key: Any, shape: tuple[int, ...]) -> Any:
        keep = keep_mask(ops.reshape(int32_range(math.prod(shape)), shape), key, self._rate, ops)
        return ops.cast(keep, self.compute_dtype) * (1 / (1 - self._rate))
