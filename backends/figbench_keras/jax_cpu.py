"""Keras's layers around the products that the jax backend has for a CPU."""

from functools import partial
from typing import Any

import keras

from figbench.spec import layers
from figbench.spec.workload import Node
from figbench_jax.cpu_forms import CpuForms
from figbench_keras import tuned_layers
from figbench_keras.layers import kernel_settings, lower_conv


def lower(forms: CpuForms, node: Node, execution: tuned_layers.Execution) -> Any:
    match layer := node.layer:
        case layers.Conv() if forms.choice(node):
            return lower_conv(layer, partial(Conv, forms, node))
        case layers.Dense() if forms.choice(node):
            return Dense(forms, node, layer.units, **kernel_settings(layer.max_norm))
    return tuned_layers.lower(node, execution)


def choices(stack: list[Any]) -> tuple[str, ...]:
    return tuple({each.choice: 0 for each in stack if isinstance(each, _WithProduct)})


class _WithProduct:
    kernel: Any
    bias: Any

    def __init__(self, forms: CpuForms, node: Node, *args: Any, **settings: Any) -> None:
        super().__init__(*args, **settings)
        self.choice: Any = forms.choice(node)
        self._product = partial(forms.product, node)

    def call(self, x: Any) -> Any:
        return self._product(x, self.kernel.value) + self.bias.value


class Conv(_WithProduct, keras.layers.Conv2D):
    pass


class Dense(_WithProduct, keras.layers.Dense):
    pass
