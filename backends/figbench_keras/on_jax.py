"""What is particular to Keras on JAX."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import keras

from figbench.backend.feed import HostBatches
from figbench.backend.interface import Platform, Serving, Setup
from figbench_jax import device
from figbench_jax.cpu_forms import CpuForms
from figbench_keras import jax_cpu
from figbench_keras.optimizers import lower_optimizer
from figbench_keras.predictor import KerasPredictor
from figbench_keras.stock import StockKeras
from figbench_keras.trainer import prepare_keras
from figbench_keras.tuned import Network, TunedKeras
from figbench_keras.tuned_layers import Execution


class JaxNetwork(Network):
    def train_step(self, state: Any, group: Any) -> Any:
        one_step = super().train_step
        if len(group[-1]) == 1:
            return one_step(state, jax.tree.map(lambda array: array[0], group))

        def unless_idle(state: Any, step: Any) -> Any:
            logs, (params, _, *others) = one_step(state, step)
            old_params, resident, *old_others = state
            # A select fuses into the update, where a `cond` would ask the host at every step.
            choose = partial(jnp.where, step[-1][0] > 0)
            params, others = jax.tree.map(choose, (params, others), (old_params, old_others))
            return (params, resident, *others), logs

        state, logs = jax.lax.scan(unless_idle, state, group)
        return jax.tree.map(lambda values: values[-1], logs), state


def _execution(platform: Platform) -> Execution:
    return Execution(platform == "cpu", compile_whole=partial(device.tuned_jit, platform))


class _OnJax:
    def _prepare(self, setup: Setup | Serving) -> None:
        device.prepare(setup.platform, setup.precision)
        prepare_keras("jax", setup.precision)

    def allocator_peak_bytes(self) -> int | None:
        return device.allocator_peak_bytes()


class Tuned(_OnJax, TunedKeras):
    def __init__(self, setup: Setup) -> None:
        device.prepare_tuned(setup)
        prepare_keras("jax", setup.precision)
        lower = partial(jax_cpu.lower, CpuForms.of(setup))
        model = JaxNetwork(setup, _execution(setup.platform), lower)
        super().__init__(setup, model, lower_optimizer(setup.workload.optimizer))
        self.choices += (*jax_cpu.choices(model.stack), *device.choices(setup, "tuned"))

    def feed(self, groups: list[Any]) -> Any:
        return _Indexed(jax.block_until_ready(jax.device_put(groups)))


class Stock(_OnJax, StockKeras):
    def __init__(self, setup: Setup) -> None:
        self._prepare(setup)
        super().__init__(setup, setup.workload.nodes)
        self.choices += device.choices(setup, "stock")

    def feed(self, batches: HostBatches) -> Any:
        return _Indexed(batches)


class Predictor(_OnJax, KerasPredictor):
    def __init__(self, serving: Serving) -> None:
        self._prepare(serving)
        lower = partial(jax_cpu.lower, CpuForms.of(serving))
        super().__init__(serving, _execution(serving.platform), lower)
        self.choices += jax_cpu.choices(self._model.layers)
        self.choices += device.choices(serving, serving.mode)


class _Indexed(keras.utils.PyDataset):
    def __init__(self, batches: HostBatches | list[Any]) -> None:
        super().__init__()
        self._batches = batches

    def __len__(self) -> int:
        return len(self._batches)

    def __getitem__(self, index: int) -> Any:
        return self._batches[index]
