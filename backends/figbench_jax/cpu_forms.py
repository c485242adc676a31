"""Which layers leave XLA's own products on a CPU, for flax and Keras alike."""

from dataclasses import dataclass
from typing import Any

from jax import Array

from figbench.backend.interface import Precision, Serving, Setup
from figbench.backend.winograd import CHOICE, pays
from figbench.spec.workload import Node
from figbench_jax import device, huge_dense, thin, winograd


@dataclass(frozen=True)
class CpuForms:
    on_cpu: bool
    batch: int
    precision: Precision
    training: bool

    @classmethod
    def of(cls, setup: Setup | Serving) -> "CpuForms":
        on_cpu, training = setup.platform == "cpu", isinstance(setup, Setup)
        return cls(on_cpu, setup.workload.batch, setup.precision, training)

    def choice(self, node: Node) -> str | None:
        if not self.on_cpu:
            return None
        if self.training and pays(node, self.batch, self.precision):
            return CHOICE
        if self.batch > 1 and huge_dense.pays(node) and device.prefers_eigen("cpu"):
            return huge_dense.CHOICE
        return thin.choice(node, self.batch)

    def product(self, node: Node, x: Array, kernel: Array) -> Any:
        """For a layer that has a choice."""
        if (choice := self.choice(node)) == huge_dense.CHOICE:
            return huge_dense.product(x, kernel)
        multiply = winograd.convolve if choice == CHOICE else thin.product
        return multiply(node, x, kernel)
