"""`figbench setup`."""

from contextlib import ExitStack

from figbench.backend import registry
from figbench.backend.interface import Wheels
from figbench.cli.doctor import examine
from figbench.cli.text import device_text, say
from figbench.errors import BadInput, Exit, Unavailable
from figbench.install.build import adopt, built
from figbench.install.installation import Installation, locate_python
from figbench.install.wheels import wheels_for
from figbench.machine.devices import choose_device

CUDA_VERSIONS = {"cpu": None, "cuda12": 12, "cuda13": 13}


def setup(
    backend: str,
    device_name: str | None,
    wheels_name: str | None,
    python: str | None,
    remove: bool,
    timeout: float,
) -> Exit:
    registry.find(backend)
    if sum(map(bool, (wheels_name, python, remove))) > 1:
        raise BadInput("expected at most one of --wheels, --python and --remove")
    if remove:
        adopt(backend, None)
        print(f"{backend} now runs in figbench's own Python.")
        return Exit.FINE
    device = choose_device(device_name)
    elsewhere = Installation(backend).why_not_on(device)
    if elsewhere and not (python or CUDA_VERSIONS.get(wheels_name or "cpu")):
        raise Unavailable(f"{elsewhere} To set it up for another machine, add --wheels cuda13.")
    with ExitStack() as stack:
        if python:
            python = locate_python(python)
        elif wheels_name:
            wheels = Wheels(CUDA_VERSIONS[wheels_name], device.compute_capability)
            python = stack.enter_context(built(backend, wheels, say))
        else:
            python = stack.enter_context(built(backend, wheels_for(device), say))
        if elsewhere:
            return _adopt_untried(Installation(backend, python), elsewhere)
        say(f"Trying it on {device_text(device)}")
        statuses = examine([Installation(backend, python)], device, timeout)
        # One mode is enough, since a missing compiler is no fault of the environment.
        if Exit.FINE in statuses:
            adopt(backend, python)
            print(f"\n{backend} now runs in {python}")
        else:
            print("\nIt trained in no mode, so nothing has changed.")
    return max(statuses)


def _adopt_untried(installation: Installation, reason: str) -> Exit:
    """As on a login node."""
    if missing := installation.why_unusable:
        raise Unavailable(missing)
    adopt(installation.name, installation.python)
    print(f"{installation.name} now runs in {installation.python}")
    print(f"It has not been tried. {reason} Run `figbench doctor` where there is one.")
    return Exit.FINE
