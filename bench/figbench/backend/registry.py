"""Finding backends through their entry points."""

from functools import cache
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path

from figbench.backend.interface import Backend
from figbench.errors import BadInput, unknown

GROUP = "figbench.backends"


def names() -> list[str]:
    return sorted(entry_points(group=GROUP).names)


def find(name: str) -> Backend:
    registered = entry_points(group=GROUP)
    if name not in registered.names:
        raise BadInput(unknown("backend", name, sorted(registered.names)))
    backend: Backend = registered[name].load()
    return backend


def target(name: str) -> str:
    """Where the backend is, as "module:name", for an interpreter without our entry points."""
    return entry_points(group=GROUP)[name].value


@cache
def package_folders() -> dict[str, str]:
    """The folder that holds figbench, and that of each backend's package."""
    packages = {point.module.partition(".")[0] for point in entry_points(group=GROUP)}
    folders = {}
    for package in sorted({"figbench", *packages}):
        if spec := find_spec(package):
            location = next(iter(spec.submodule_search_locations or [str(spec.origin)]))
            folders[package] = str(Path(location).absolute().parent)
    return folders
