"""`figbench setup`."""

from figbench.backend import registry
from figbench.backend.interface import Wheels
from figbench.cli.doctor import examine
from figbench.cli.text import device_text, say
from figbench.errors import BadInput, Exit
from figbench.install.build import adopt, build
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
    if python:
        adopt(backend, locate_python(python))
    elif wheels_name:
        build(backend, Wheels(CUDA_VERSIONS[wheels_name], device.compute_capability), say)
    else:
        say(f"Choosing wheels for {device_text(device)}")
        build(backend, wheels_for(device), say)
    print(f"`figbench run --backend {backend}` now uses this. Trying it on {device_text(device)}:")
    return examine([Installation(backend)], device, timeout)
