"""Building `fake_driver.c`."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).with_suffix(".c")
SERIAL = os.getpid()
"""Part of each UUID, so that test processes do not wait for one another's cards."""
H100, GTX950 = (f"GPU-{x * 8}-{x * 4}-{x * 4}-{x * 4}-{x * 4}{SERIAL:08x}" for x in "ab")


def build(folder, *options):
    if not shutil.which("cc"):
        pytest.skip("the fake driver needs a C compiler")
    for name in ("libcuda.so.1", "libnvidia-ml.so.1"):
        command = ["cc", "-shared", "-fPIC", "-w", *options, SOURCE, "-o", folder / name]
        subprocess.run(command, check=True)
    return folder
