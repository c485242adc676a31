"""Layers and optimizers that steer TensorFlow's graph to its quick CPU operators."""

from functools import partial
from typing import Any

import keras
import tensorflow as tf

from figbench.backend.sizes import is_large
from figbench.spec import layers, optimizers
from figbench.spec.workload import Node
from figbench_keras import tuned_layers
from figbench_keras.layers import kernel_settings, lower_conv
from figbench_keras.optimizers import PaperAdam, lower_optimizer

STEPS_PER_EXECUTION = 32

under_xla = partial(tf.function, jit_compile=True, autograph=False)


def lower(node: Node, execution: tuned_layers.Execution, batch: int) -> Any:
    match layer := node.layer:
        case layers.Conv() if batch > 1 and is_large(node, batch):
            padding = layer.window(node.input_shape).padding
            return lower_conv(layer, partial(Conv, padding))
        case layers.Dense() if is_large(node, batch):
            return Dense(layer.units, **kernel_settings(layer.max_norm, MaxNorm))
    return lower_forward(node, execution, batch)


def lower_forward(node: Node, execution: tuned_layers.Execution, batch: int) -> Any:
    if batch == 1 and isinstance(layer := node.layer, layers.Conv):
        return lower_conv(layer, OnePictureConv)
    return tuned_layers.lower(node, execution)


def choices(stack: list[Any]) -> tuple[str, ...]:
    replaced = Conv | OnePictureConv | Dense
    return tuple({each.choice: 0 for each in stack if isinstance(each, replaced)})


def fused_optimizer(settings: optimizers.Optimizer) -> Any:
    return lower_optimizer(settings, Adam, SGD)


class Conv(keras.layers.Conv2D):
    choice = "summed-bias-gradient"

    def __init__(self, pads: Any, *args: Any, **settings: Any) -> None:
        super().__init__(*args, **settings)
        self._pads = pads

    def call(self, x: Any) -> Any:
        def with_gradient(x: Any, kernel: Any, bias: Any) -> Any:
            def gradients(dy: Any) -> Any:
                sliding = ([1, *self.strides, 1], self.padding.upper())
                d_kernel = tf.compat.v1.nn.conv2d_backprop_filter(x, kernel.shape, dy, *sliding)
                # Reshaped, or TensorFlow leaves it to oneDNN, which doubles `d_kernel`'s time.
                rows = tf.reshape(dy, (-1, dy.shape[2] * self.filters))
                columns = tf.raw_ops.BiasAddGrad(out_backprop=rows)
                d_bias = tf.reduce_sum(tf.reshape(columns, (-1, self.filters)), 0)
                return self._input_gradient(x.shape, kernel, dy), d_kernel, d_bias

            return tf.nn.bias_add(self.convolution_op(x, kernel), bias), gradients

        return tf.custom_gradient(with_gradient)(x, *_values(self))

    def _input_gradient(self, shape: Any, kernel: Any, dy: Any) -> Any:
        if self.strides != (1, 1):
            return tf.nn.conv2d_transpose(dy, kernel, shape, self.strides, self.padding.upper())
        # oneDNN's forward convolution is the quicker one.
        turned = tf.transpose(tf.reverse(kernel, (0, 1)), (0, 1, 3, 2))
        pads = [
            [k - 1 - p for p in pair] for k, pair in zip(self.kernel_size, self._pads, strict=True)
        ]
        return tf.nn.conv2d(dy, turned, 1, [[0, 0], *pads, [0, 0]])


class OnePictureConv(keras.layers.Conv2D):
    """With AVX2, oneDNN can take a hundred times longer over one picture than over two."""

    choice = "xla-convolutions"

    def convolution_op(self, x: Any, kernel: Any) -> Any:
        return under_xla(super().convolution_op)(x, tf.convert_to_tensor(kernel, x.dtype))


class Dense(keras.layers.Dense):
    """TensorFlow's product with a transposed kernel runs at under half of XLA's rate."""

    choice = "xla-dense-gradient"

    def call(self, x: Any) -> Any:
        def with_gradient(x: Any, kernel: Any, bias: Any) -> Any:
            return tf.nn.bias_add(x @ kernel, bias), lambda dy: _dense_gradients(x, kernel, dy)

        return tf.custom_gradient(with_gradient)(x, *_values(self))


def _values(layer: Any) -> Any:
    weights = (tf.convert_to_tensor(each.value) for each in (layer.kernel, layer.bias))
    return (tf.cast(each, layer.compute_dtype) for each in weights)


@under_xla
def _dense_gradients(x: Any, kernel: Any, dy: Any) -> Any:
    dx = tf.matmul(dy, kernel, transpose_b=True)
    return dx, tf.matmul(x, dy, transpose_a=True), tf.reduce_sum(dy, 0)


class MaxNorm(keras.constraints.MaxNorm):
    def __call__(self, kernel: Any) -> Any:
        return under_xla(super().__call__)(kernel.value)


class Adam(PaperAdam):
    """One pass over memory, where Keras's `update_step` makes ten."""

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        index, step = self._get_variable_index(variable), tf.cast(self.iterations + 1, "float32")
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=self._momentums[index].value.handle,
            v=self._velocities[index].value.handle,
            beta1_power=self.beta_1**step,
            beta2_power=self.beta_2**step,
            lr=learning_rate,
            beta1=self.beta_1,
            beta2=self.beta_2,
            epsilon=self.epsilon,
            grad=gradient,
        )


class SGD(keras.optimizers.SGD):
    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        if not self.momentum:
            tf.raw_ops.ResourceApplyGradientDescent(
                var=variable.handle, alpha=learning_rate, delta=gradient
            )
            return
        tf.raw_ops.ResourceApplyKerasMomentum(
            var=variable.handle,
            accum=self.momentums[self._get_variable_index(variable)].value.handle,
            lr=learning_rate,
            grad=gradient,
            momentum=self.momentum,
        )
