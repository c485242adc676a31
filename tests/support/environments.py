"""Virtual environments that have only what a worker needs, made without a package index."""

import shutil
import venv
from importlib.util import find_spec
from pathlib import Path

from figbench.install.installation import WORKER_MODULES


def make_environment(folder):
    venv.create(folder, symlinks=True)
    for module in WORKER_MODULES:
        (_site(folder) / module).symlink_to(Path(find_spec(module).origin).parent)
    return folder


def add_distribution(folder, name, version, *requirements):
    info = _site(folder) / f"{name.replace('-', '_')}-0.dist-info"
    shutil.rmtree(info, ignore_errors=True)
    info.mkdir()
    lines = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {r}" for r in requirements)]
    (info / "METADATA").write_text("\n".join(["Metadata-Version: 2.1", *lines]))


def _site(folder):
    return next(folder.glob("lib/*/site-packages"))
