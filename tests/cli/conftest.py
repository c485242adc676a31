import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

WORKLOAD = """
name = "{name}"
batch = 6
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
    """The real command, in an empty folder, with two test backends registered as a plug-in's."""

    def __init__(self, folder):
        self.folder = folder
        plugin = folder / "site" / "plugin-1.dist-info"
        plugin.mkdir(parents=True)
        (plugin / "METADATA").write_text("Metadata-Version: 2.1\nName: plugin\nVersion: 1\n")
        (plugin / "entry_points.txt").write_text(
            "[figbench.backends]\n"
            "numpy = tests.support.numpy_backend:BACKEND\n"
            "absent = tests.support.numpy_backend:UNINSTALLED\n"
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
        return json.loads((self.folder / name).read_text(), parse_constant=pytest.fail)


@pytest.fixture
def figbench(tmp_path):
    return Figbench(tmp_path)
