"""The NumPy backend as a plug-in, which does what its workload is called."""

import itertools
import os
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from figbench.backend.interface import Backend
from figbench.worker import ceilings, timing
from tests.support.numpy_backend import NumpyTrainer, rounded

CARD_BYTES = 300 * 2**20
STEP_SECONDS = 0.02


class Misbehaving(NumpyTrainer):
    def __init__(self, setup):
        super().__init__(setup)
        timing.WARMUP_SECONDS = 0
        self.calls = self.single_steps = 0
        # The file `slowed` holds a dot for each process that is to be slow.
        left = Path("slowed").read_text() if Path("slowed").exists() else ""
        if slowed := bool(left):
            Path("slowed").write_text(left[1:])
        self.slowed = slowed
        if note := os.environ.get("FAKE_WORKER_NOTE"):
            card = os.environ["CUDA_VISIBLE_DEVICES"]
            Path(note).write_text(f"{os.getpid()} {card} {CARD_BYTES}")
        if self.workload.name == "compiles":
            code = Path(os.environ["FAKE_CACHE"], "code")
            if code.exists() and code.read_text() != "whole":
                raise ImportError("file too short")
            code.write_text("whole")
        if self.workload.name == "crashes once":
            with Path("starts").open("a") as starts:
                starts.write(".")
            if Path("starts").read_text() == "." * 3:
                raise RuntimeError("uncorrectable ECC error")

    def run(self, schedule, ready):
        self.calls += 1
        match self.workload.name:
            case "raises":
                raise RuntimeError("[bold]no kernel[/bold]")
            case "aborts":
                print("last words", flush=True)
                os.kill(os.getpid(), signal.SIGABRT)
            case "orphans":
                if not os.fork():
                    time.sleep(120)
                os._exit(7)
            case "exhausts":
                raise RuntimeError("CUDA out of memory. Tried to allocate 2 GiB")
            case "needs all the memory":
                from tests.support.processes import workers_of  # other workers may lack psutil

                if len(workers_of(os.getppid())) > 1:
                    raise MemoryError
            case "hangs":
                if not Path("go on").exists():
                    compiler = subprocess.Popen(
                        [sys.executable, "-c", "__import__('time').sleep(120)"]
                    )
                    Path("hanging").write_text(f"{os.getpid()} {compiler.pid}")
                    time.sleep(120)
            case "hangs while timed" if self.calls == 6:
                time.sleep(120)
            case "miscalculates":
                schedule = schedule._replace(indices=np.roll(schedule.indices, 1))
            case "diverges" if schedule.steps > 2:
                return super().run(schedule, ready) * np.nan
            case "stalls" if self.state.steps_taken >= 10 and schedule.steps > 2:
                Path("hanging").write_text(str(os.getpid()))
                while not Path("go on").exists():
                    time.sleep(0.02)
            case "shirks":
                schedule = schedule.select(slice(3))
            case "spikes" if self.calls in (1, 6):
                np.ones((600 if self.calls == 1 else 200) * 2**20, np.uint8)
            case "ailing":
                return self.ailing(schedule, ready)
            case "fails when hot":
                # Only from the second process on.
                marker = Path("first-pid")
                if not marker.exists():
                    marker.write_text(str(os.getpid()))
                if marker.read_text() != str(os.getpid()):
                    return super().run(schedule, ready) + 0.01
        return super().run(schedule, ready)

    def ailing(self, schedule, ready):
        """Wrong from the single step, as checks take, that the file `corrupt` numbers."""
        loss = super().run(schedule, ready)
        if schedule.steps == 1:
            self.single_steps += 1
        corrupt = Path("corrupt")
        return loss + 0.01 * (corrupt.exists() and self.single_steps >= int(corrupt.read_text()))

    def step(self, step):
        if self.workload.name == "slow":
            time.sleep(STEP_SECONDS)
        if self.workload.name == "ailing":
            time.sleep(STEP_SECONDS * (1 + self.slowed))
        return super().step(step)


class NumpyOperations:
    """At the precisions named in FAKE_PRECISIONS, if that is set."""

    def __init__(self, platform, precision):
        both = os.environ.get("FAKE_PRECISIONS", f"{precision} {precision}")
        self.for_products, self.for_convolutions = both.split()
        # The tests need ceilings, but no true ones.
        vars(ceilings).update(
            perf_counter=itertools.count(0, 1e-6).__next__,
            SECONDS=0,
            COPY_BYTES=2**20,
            TRANSFER_BYTES=2**20,
            MATRIX_SIDE={platform: 128},
            PICTURES=(1, 4, 4, 128),
        )

    def prepare(self):
        pass

    def stage(self, array):
        if os.environ.get("FAKE_SMALL_DEVICE") and array.ndim == 1:
            raise MemoryError
        return array

    def send(self, staged):
        return staged.copy()

    def operand(self, tensor):
        return rounded(tensor, self.for_convolutions if tensor.ndim == 4 else self.for_products)

    def negate(self, tensor):
        return -tensor

    def convolve(self, x, kernel):
        patches = sliding_window_view(x, kernel.shape[:2], axis=(1, 2))
        return np.einsum("nhwcij,ijco->nhwo", patches, kernel, optimize=True)

    def wait(self, tensor):
        pass

    def fetch(self, tensor):
        return tensor


BACKEND = Backend(
    revision=1,
    trainers=dict.fromkeys(("stock", "tuned"), f"{__name__}:Misbehaving"),
    operations=f"{__name__}:NumpyOperations",
    modules=("numpy",),
    requirements=lambda wheels: (f"framework-for-cuda-{wheels.cuda}",),
    libraries=("fake-framework",),
    cuda_distributions=("fake-framework", "fake-plugin"),
    environment=lambda platform, cache: {"FAKE_CACHE": str(cache), "FAKE_EAGER": None},
    predictor="tests.support.numpy_backend:NumpyPredictor",
)
TUNED_ONLY = replace(BACKEND, trainers={"tuned": BACKEND.trainers["tuned"]})
UNINSTALLED = replace(BACKEND, modules=("no_such_framework",))
