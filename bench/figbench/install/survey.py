"""What an interpreter has installed. Other interpreters run this file as a script, so it needs
only the standard library, and it imports none of what it looks for."""

import json
import platform
import sys
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, distribution
from importlib.util import find_spec
from typing import Any


def survey(modules: list[str], distributions: list[str]) -> dict[str, Any]:
    versions, cudnn = {}, {}
    for name in distributions:
        with suppress(PackageNotFoundError):
            found = distribution(name)
            versions[name] = found.version
            for requirement in found.requires or ():
                if requirement.replace("_", "-").startswith("nvidia-cudnn-cu"):
                    cudnn[name] = requirement
    return {
        "python": platform.python_version(),
        "missing_modules": [module for module in modules if find_spec(module) is None],
        "versions": versions,
        "cudnn": cudnn,
    }


if __name__ == "__main__":
    print(json.dumps(survey(**json.loads(sys.argv[1]))))
