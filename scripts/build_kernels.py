"""Compile the triton backend's kernels for a card, without one, and list what each takes.

python -m scripts.build_kernels [WORKLOAD ...] [--capability 90] [--precision tf32] [--large]
"""

import argparse
import re
import subprocess
import tempfile
from time import perf_counter
from typing import NamedTuple
from unittest import mock

import torch
import triton
from msgspec.structs import replace
from triton.backends.compiler import GPUTarget

from figbench.backend.interface import Setup
from figbench.data.dataset import training_set
from figbench.spec.load import BUILT_IN, load
from figbench_triton.forms import Arithmetic
from figbench_triton.tuned import Step


class Built(NamedTuple):
    kernel: str
    grid: tuple[int, ...]
    shared_bytes: int
    registers: int
    spilled_bytes: int
    matrix_units: bool


def build(workload, precision, capability):
    """Through the launches themselves, so that arguments are specialised as on a card."""
    driver = mock.Mock()
    driver.get_current_target.return_value = GPUTarget("cuda", capability, 32)
    driver.get_current_device.return_value = capability
    triton.runtime.driver.set_active(driver)
    workload = replace(workload, data=replace(workload.data, train=workload.batch))
    setup = Setup(workload, training_set(workload), "cuda", precision, 1)
    step = Step(setup, torch.device("cpu"), Arithmetic.of(precision, interpreted=False))
    return [_described(launch, launch(compile_only=True)) for launch in step.program.launches]


def _described(launch, compiled):
    with tempfile.NamedTemporaryFile() as cubin:
        cubin.write(compiled.asm["cubin"])
        cubin.flush()
        command = [triton.knobs.nvidia.cuobjdump.path, "--dump-resource-usage", cubin.name]
        usage = re.search(r"REG:(\d+) STACK:(\d+)", subprocess.check_output(command, text=True))
    resources = compiled.metadata.shared, *map(int, usage.groups())
    return Built(compiled.name, launch.grid, *resources, "mma" in compiled.asm["ptx"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=BUILT_IN)
    parser.add_argument("--capability", type=int, default=90)
    parser.add_argument("--precision", default="tf32")
    parser.add_argument("--large", action="store_true")
    options = parser.parse_args()
    for name in options.workloads:
        workload, started = load(name), perf_counter()
        workload = replace(workload, batch=workload.large_batch) if options.large else workload
        built = build(workload, options.precision, options.capability)
        print(f"{workload.name}: {len(built)} kernels in {perf_counter() - started:.0f} s")
        for each in built:
            print(
                f"  {each.kernel:18}{'x'.join(map(str, each.grid)):>14} programs"
                f"{each.shared_bytes:>8,} B shared{each.registers:>5} registers"
                f"{each.spilled_bytes:>5} B spilled"
            )


if __name__ == "__main__":
    main()
