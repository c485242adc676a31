"""A backend made of the reference in float32. It starts at once, and can emulate a card."""

from contextlib import contextmanager
from unittest import mock

import numpy as np

from figbench.plan.state import State
from figbench.reference import inference, layers, network
from figbench.reference.optimizer import Tensor, update


class NumpyTrainer:
    choices = ("numpy",)

    def __init__(self, setup):
        self.workload, self.dataset = setup.workload, setup.dataset

    def load(self, state):
        self.state = state

    def read(self):
        return self.state

    def run(self, schedule, ready):
        ready()
        return float(np.mean([self.step(schedule.select(k)) for k in range(schedule.steps)]))

    def step(self, step):
        state = self.state
        loss, gradients = network.loss_and_gradients(
            self.workload, self.dataset, state.params, step, dtype=np.float32
        )
        tensors = [
            update(
                self.workload.optimizer,
                state.steps_taken,
                parameter.max_norm,
                Tensor(state.params[n], [slot[n] for slot in state.slots]),
                gradients[n].astype(np.float32),
            )
            for n, parameter in enumerate(self.workload.parameters)
        ]
        slots = [list(slot) for slot in zip(*(tensor.slots for tensor in tensors), strict=True)]
        self.state = State([tensor.value for tensor in tensors], slots, state.steps_taken + 1)
        return loss

    def allocator_peak_bytes(self):
        return None


class NumpyPredictor:
    choices = ("numpy",)

    def __init__(self, serving):
        self.workload, self.offset = serving.workload, serving.offset

    def load(self, params):
        self.params = params

    def predict(self, pictures):
        assert len(pictures) == self.workload.batch
        if self.workload.name == "mispredicts":
            pictures = pictures[:, ::-1]
        return inference.logits(self.workload, self.params, self.offset, pictures, np.float32)

    def allocator_peak_bytes(self):
        return None


def rounded(array, precision, carry=0.5):
    """To the precision's mantissa. Without a carry, that truncates."""
    unit = 2 ** (23 - {"fp32": 23, "tf32": 10, "bf16": 7}[precision])
    bits = np.asarray(array, np.float32).view(np.uint32)
    return ((bits + np.uint32(carry * unit)) & np.uint32(2**32 - unit)).view(np.float32)


def _noisy(a, b):
    """Like a Winograd or FFT convolution, it leaves no zero or tie exact."""
    result = a @ b
    noise = np.random.default_rng(0).standard_normal(result.shape, np.float32)
    return result + noise * (1e-5 * result.std())


EMULATIONS = {
    "noisy fp32": ("fp32", _noisy),
    "tf32 rounded": ("tf32", lambda a, b: rounded(a, "tf32") @ rounded(b, "tf32")),
    "tf32 truncated": ("tf32", lambda a, b: rounded(a, "tf32", 0) @ rounded(b, "tf32", 0)),
    "bf16": ("bf16", lambda a, b: rounded(rounded(a, "bf16") @ rounded(b, "bf16"), "bf16")),
}
"""What a card's matrix products may do, and the precision whose bounds must allow it."""


@contextmanager
def emulating(name):
    with mock.patch.object(layers, "product", EMULATIONS[name][1]):
        yield
