"""The docs' quick commands, word for word, on a wheel installed with JAX alone: tox -e wheel"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import figbench

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
DOCUMENTED = {
    command
    for page in PAGES
    for command in re.findall(r"^    (figbench .*?)(?: +#.*)?$", page.read_text(), re.MULTILINE)
}


@pytest.fixture
def shell(tmp_path):
    def run(command, documented=True):
        assert command in DOCUMENTED or not documented
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"
        environment = os.environ | {"PATH": path, "CUDA_VISIBLE_DEVICES": ""}
        how = {"cwd": tmp_path, "env": environment, "capture_output": True, "text": True}
        done = subprocess.run(command, shell=True, **how)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def test_this_is_the_wheel_and_not_the_checkout():
    assert Path(figbench.__file__).is_relative_to(sys.prefix)


def test_first_steps(shell):
    assert "figbench setup torch" in shell("figbench list")
    assert "ok: tuned mode trains" in shell("figbench doctor")
    shell("figbench show cifar2 --toml > mine.toml")
    assert "4,210,090" in shell("figbench show mine.toml", documented=False)


def test_from_a_run_to_a_site(shell, tmp_path):
    shell("figbench run --backend jax --workload figtab-tiny --repeats 1")
    assert "figtab-tiny" in shell("figbench table figbench-results")
    shell("cp -r figbench-results raw && cp -r raw results", documented=False)
    shell("figbench validate raw")
    shell("figbench anonymize raw --out public/reports")
    shell("figbench table public/reports --metric throughput --out public/table.md")
    shell("figbench site public/reports --out public")
    shell("figbench plot results --out bars.svg")
    for written in ("public/table.md", "public/index.html", "bars.svg"):
        assert "jax" in (tmp_path / written).read_text()


def test_from_training_to_a_score(shell):
    shell("figbench train --backend jax --workload figtab-tiny --epochs 2 --out tiny")
    shell("figbench data generate --count 5000 --seed 1 --out test.h5")
    assert "5,000" in shell("figbench evaluate tiny --data test.h5", documented=False)
