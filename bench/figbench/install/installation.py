"""A backend together with the interpreter that runs it."""

import json
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import get_args

import msgspec
from msgspec import Struct
from packaging.version import Version

from figbench.backend import registry
from figbench.backend.interface import Backend, Mode
from figbench.errors import BadInput, Unavailable
from figbench.install import choice, survey
from figbench.report.format import Device
from figbench.user_files import home_expanded

WORKER_MODULES = ("filelock", "msgspec", "numpy", "platformdirs")
"""All that a measuring worker needs beside its framework."""
OLDEST_PYTHON = "3.12"
"""For a worker. It is older than figbench's own, since GPU images ship it."""
CUDNN = ("nvidia-cudnn-cu12", "nvidia-cudnn-cu13")
SURVEY_SECONDS = 120


class Survey(Struct, frozen=True):
    python: str
    missing_modules: list[str]
    versions: dict[str, str]
    cudnn: dict[str, str]
    """The cuDNN requirement of each distribution that has one."""


@dataclass
class Installation:
    name: str
    named_python: str | None = None
    """Given for this command alone."""

    @cached_property
    def backend(self) -> Backend:
        return registry.find(self.name)

    @cached_property
    def python(self) -> str:
        return self.named_python or choice.chosen_python(self.name) or sys.executable

    @property
    def shared(self) -> bool:
        """Whether that is figbench's own interpreter."""
        return self.python == sys.executable

    def why_not_on(self, device: Device) -> str | None:
        oldest = self.backend.oldest_card
        if not oldest or (device.compute_capability or (0, 0)) >= oldest:
            return None
        return (
            f"The {self.name} backend needs an NVIDIA card of compute capability "
            f"{oldest[0]}.{oldest[1]} or later."
        )

    @cached_property
    def survey(self) -> Survey | str:
        """Or why the interpreter does not answer."""
        backend = self.backend
        modules = [*backend.modules, *WORKER_MODULES]
        distributions = ["numpy", *backend.libraries, *backend.cuda_distributions, *CUDNN]
        if self.shared:
            return msgspec.convert(survey.survey(modules, distributions), Survey)
        question = json.dumps({"modules": modules, "distributions": distributions})
        with suppress(OSError, subprocess.SubprocessError, msgspec.DecodeError):
            answer = subprocess.run(
                [self.python, "-P", survey.__file__, question],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=SURVEY_SECONDS,
                check=True,
            )
            # The last line, since a site's start-up code may print too.
            found = msgspec.json.decode(answer.stdout.strip().rpartition(b"\n")[2], type=Survey)
            if Version(found.python.rstrip("+")).release >= Version(OLDEST_PYTHON).release:
                return found
        return (
            f"{self.python} does not run as Python {OLDEST_PYTHON} or later. Name another, or "
            f"build one with: figbench setup {self.name}"
        )

    @property
    def why_unusable(self) -> str | None:
        if isinstance(self.survey, str):
            return self.survey
        if not (missing := self.survey.missing_modules):
            return None
        needs = f"The {self.name} backend needs {', '.join(missing)}"
        if self.shared and self.backend.requirements:
            return f"{needs}. Install with: figbench setup {self.name}"
        if self.shared:
            return f"{needs} in figbench's own Python, or in one that --python names."
        pip = f"{shlex.quote(self.python)} -m pip install {' '.join(missing)}"
        return f"{needs} in that interpreter. Install with: {pip}"

    @property
    def libraries(self) -> dict[str, str]:
        """For the report."""
        if isinstance(self.survey, str):
            return {}
        versions, names = self.survey.versions, ("numpy", *self.backend.libraries)
        return {"python": self.survey.python} | {n: versions[n] for n in names if n in versions}


def every_installation(pythons: Sequence[str] = ()) -> dict[str, Installation]:
    """Of each registered backend. Each of `pythons` is "BACKEND=PYTHON", or "PYTHON" for all."""
    named: dict[str | None, str] = {}
    for text in pythons:
        name, python = split_python(text)
        if name is not None:
            registry.find(name)
        named[name] = locate_python(python)
    return {n: Installation(n, named.get(n, named.get(None))) for n in registry.names()}


def select(
    requested: Sequence[str],
    known: Mapping[str, Installation],
    device: Device,
    modes: Sequence[str] = get_args(Mode),
) -> list[Installation]:
    """The requested backends without repeats. "all" is every installed one that suits the device
    and has one of the modes."""

    def suits(each: Installation) -> bool:
        return not each.why_not_on(device) and any(mode in each.backend.trainers for mode in modes)

    names = []
    for name in requested:
        if name == "all":
            names += _installed({name: each for name, each in known.items() if suits(each)})
        else:
            registry.find(name)
            names.append(name)
    return [known[name] for name in dict.fromkeys(names)]


def split_python(text: str) -> tuple[str | None, str]:
    """The backend, if the text names one, and its interpreter."""
    name, equals, python = text.partition("=")
    return (name, python) if equals and "/" not in name else (None, text)


def locate_python(text: str) -> str:
    """From a command, a path or an environment's folder. Links stay, as a venv needs them to."""
    path = home_expanded(text)
    found = shutil.which(path / "bin" / "python") or shutil.which(path if "/" in text else text)
    if found is None:
        raise BadInput(f"--python {text}: no such interpreter or environment")
    return str(Path(found).absolute())


def _installed(known: Mapping[str, Installation]) -> list[str]:
    # One that was set up and has since broken is kept, so that it fails where it is seen.
    names = [
        name
        for name, each in known.items()
        if each.why_unusable is None or not (each.shared or each.named_python)
    ]
    if not names:
        reasons = dict.fromkeys(str(each.why_unusable) for each in known.values())
        raise Unavailable("\n".join(["no framework is installed.", *reasons]))
    return names
