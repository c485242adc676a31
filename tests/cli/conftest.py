import json
import os
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

import pytest

from tests.support.fake_driver import SERIAL

ROOT = Path(__file__).parents[2]

WORKLOAD = """
name = "{name}"
batch = 6
large_batch = 14
layers = [
    {{ type = "conv", filters = {filters}, kernel = 3 }},
    {{ type = "srelu" }},
    {{ type = "dropout", rate = 0.25 }},
    {{ type = "flatten" }},
    {{ type = "dense", units = 3 }},
]
input.shape = [10, 12, 3]
data.train = 28
optimizer.type = "adam"
augmentation.shift = 0.2
"""


class Figbench:
    """The real command, in an empty folder, with test backends registered as a plug-in's."""

    def __init__(self, folder):
        self.folder = folder
        plugin = folder / "site" / "plugin-1.dist-info"
        plugin.mkdir(parents=True)
        (plugin / "METADATA").write_text("Metadata-Version: 2.1\nName: plugin\nVersion: 1\n")
        (plugin / "entry_points.txt").write_text(
            "[figbench.backends]\n"
            "numpy = tests.support.misbehaving:BACKEND\n"
            "tuned-only = tests.support.misbehaving:TUNED_ONLY\n"
            "absent = tests.support.misbehaving:UNINSTALLED\n"
        )
        paths = [plugin.parent, ROOT, *filter(None, [os.environ.get("PYTHONPATH")])]
        self.environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(map(str, paths)),
            "CUDA_VISIBLE_DEVICES": "",
            "FAKE_WORKER_NOTE": str(folder / "note"),
        }

    def workloads(self, *names, filters=4):
        """Options for small workloads. The `numpy` backend misbehaves as they are called."""
        options = []
        for name in names:
            (self.folder / f"{name}.toml").write_text(WORKLOAD.format(name=name, filters=filters))
            options += ["--workload", f"{name}.toml"]
        return options

    def start(self, *arguments, **environment):
        return subprocess.Popen(
            [sys.executable, "-m", "figbench", *arguments],
            cwd=self.folder,
            env=self.environment | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def __call__(self, *arguments, status=0, **environment):
        process = self.start(*arguments, **environment)
        out, err = process.communicate(timeout=300)
        assert "Traceback" not in out + err
        assert process.returncode == status, out + err
        return out, err

    def run(self, *arguments, backend="numpy", repeats=1, **keywords):
        """The results in the report."""
        options = ["--backend", backend, "--repeats", str(repeats), "--out", "r.json", "--force"]
        self.out, self.err = self("run", *options, *arguments, **keywords)
        return self.report()["results"]

    def report(self, name="r.json"):
        report = json.loads((self.folder / name).read_text(), parse_constant=pytest.fail)
        _validator().validate(report)
        return report

    def wait_for_hang(self, process):
        """The PIDs of the worker of `hangs` and of a process that it started."""
        note = self.folder / "hanging"
        while not (note.exists() and note.read_text()):
            assert process.poll() is None
            time.sleep(0.02)
        return [int(pid) for pid in note.read_text().split()]


@cache
def _validator():
    import jsonschema  # not at the top, so that card tests can be collected without it

    schema = json.loads((ROOT / "docs" / "report.schema.json").read_text())
    return jsonschema.Draft202012Validator(schema)


@pytest.fixture
def figbench(tmp_path):
    return Figbench(tmp_path)


@pytest.fixture
def with_cards(figbench, driver):
    figbench.environment |= {"LD_LIBRARY_PATH": str(driver), "FAKE_SERIAL": str(SERIAL)}
    figbench.small = (*figbench.workloads("small"), "--epochs", "1")
    return figbench
