"""Building a backend an environment of its own, with uv."""

import re
import secrets
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import requires
from pathlib import Path

from packaging.requirements import Requirement

from figbench.backend import registry
from figbench.backend.interface import Wheels
from figbench.errors import BadInput, Unavailable
from figbench.install import choice
from figbench.install.installation import WORKER_MODULES

_MARK_BYTES = 4


@contextmanager
def built(backend: str, wheels: Wheels, say: Callable[[str], None]) -> Iterator[str]:
    """Yields a new environment's interpreter. Unless the block adopts it, it is deleted again."""
    if not (requirements := registry.find(backend).requirements):
        raise Unavailable(
            f"The {backend} backend does not say what to install. Name an interpreter that has "
            f"its framework: figbench setup {backend} --python PATH"
        )
    arguments = requirements(wheels)
    # A venv cannot be renamed, so each has a name of its own.
    environment = choice.folder() / f"{backend}-{secrets.token_hex(_MARK_BYTES)}"
    python = str(environment / "bin" / "python")
    try:
        _uv(say, "venv", "--quiet", "--no-project", "--python", sys.executable, str(environment))
        # Where Python cannot write bytecode, each worker would take thrice as long to start.
        install = ("pip", "install", "--compile-bytecode", "--python", python)
        _uv(say, *install, *arguments, *_worker_requirements())
        yield python
    finally:
        if _chosen_if_readable(backend) != python:
            shutil.rmtree(environment, ignore_errors=True)


def adopt(backend: str, python: str | None) -> None:
    """Run the backend in this interpreter from now on, and delete what was built for it before."""
    choice.choose(backend, python)
    in_use = [Path(each) for each in map(_chosen_if_readable, registry.names()) if each]
    ours = re.compile(f"{re.escape(backend)}-[0-9a-f]{{{2 * _MARK_BYTES}}}")
    for marker in choice.folder().glob("*/pyvenv.cfg"):
        old = marker.parent
        if ours.fullmatch(old.name) and not any(old in each.parents for each in in_use):
            shutil.rmtree(old, ignore_errors=True)


def _chosen_if_readable(backend: str) -> str | None:
    try:
        return choice.chosen_python(backend)
    except BadInput:
        return None


def _worker_requirements() -> list[str]:
    wanted = {*WORKER_MODULES, "h5py"}  # the last is for traces
    own = map(Requirement, requires("figbench") or ())
    return [str(each) for each in own if each.name in wanted and not each.marker]  # no extra's


def _uv(say: Callable[[str], None], *arguments: str) -> None:
    say(f"$ uv {shlex.join(arguments)}")
    if subprocess.run([sys.executable, "-P", "-m", "uv", *arguments]).returncode:
        raise Unavailable("uv could not build the environment, as it says above. Nothing changed.")
