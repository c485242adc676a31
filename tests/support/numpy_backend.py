"""A backend made of the reference in float32. It starts at once and can be made to misbehave."""

import os
import signal
import time
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np

from figbench.backend.interface import Backend
from figbench.plan.state import State
from figbench.reference import layers, network
from figbench.reference.optimizer import Tensor, update

CARD_BYTES = 300 * 2**20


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


def _ten_bits(array, carry):
    bits = np.asarray(array, np.float32).view(np.uint32)
    return ((bits + np.uint32(carry)) & np.uint32(0xFFFFE000)).view(np.float32)


def _noisy(a, b):
    """Like a Winograd or FFT convolution, it leaves no zero or tie exact."""
    result = a @ b
    noise = np.random.default_rng(0).standard_normal(result.shape, np.float32)
    return result + noise * (1e-5 * result.std())


EMULATIONS = {
    "noisy fp32": ("fp32", _noisy),
    "tf32 rounded": ("tf32", lambda a, b: _ten_bits(a, 0x1000) @ _ten_bits(b, 0x1000)),
    "tf32 truncated": ("tf32", lambda a, b: _ten_bits(a, 0) @ _ten_bits(b, 0)),
}
"""What a card's matrix products may do, and the precision whose bounds must allow it."""


@contextmanager
def emulating(name):
    with mock.patch.object(layers, "product", EMULATIONS[name][1]):
        yield


class Misbehaving(NumpyTrainer):
    """Does what its workload is called."""

    def run(self, schedule, ready):
        if note := os.environ.get("FAKE_WORKER_NOTE"):
            Path(note).write_text(
                f"{os.getpid()} {os.environ['CUDA_VISIBLE_DEVICES']} {CARD_BYTES}"
            )
        match self.workload.name:
            case "raises":
                raise RuntimeError("[bold]no kernel[/bold]")
            case "aborts":
                print("last words", flush=True)
                os.kill(os.getpid(), signal.SIGABRT)
            case "exhausts":
                raise RuntimeError("CUDA out of memory. Tried to allocate 2 GiB")
            case "hangs":
                time.sleep(120)
            case "miscalculates":
                schedule = schedule._replace(indices=np.roll(schedule.indices, 1))
            case "diverges" if schedule.steps > 2:
                return super().run(schedule, ready) * np.nan
            case "shirks":
                schedule = schedule.select(slice(3))
            case "fails when hot":
                # Only from the second process on.
                marker = Path("first-pid")
                if not marker.exists():
                    marker.write_text(str(os.getpid()))
                if marker.read_text() != str(os.getpid()):
                    return super().run(schedule, ready) + 0.01
        return super().run(schedule, ready)


def _backend(module):
    return Backend(1, (module,), f"pip install {module}", (), lambda platform: {}, Misbehaving)


BACKEND = _backend("numpy")
UNINSTALLED = _backend("no_such_framework")
