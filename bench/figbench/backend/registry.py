"""Finding backends through their entry points."""

from functools import cache
from importlib.metadata import EntryPoints, entry_points
from importlib.util import find_spec
from pathlib import Path

from figbench.backend.interface import Backend
from figbench.errors import BadInput, Unavailable, unknown

GROUP = "figbench.backends"


@cache
def _registered() -> EntryPoints:
    return entry_points(group=GROUP)


def names() -> list[str]:
    return sorted(_registered().names)


def find(name: str) -> Backend:
    if name not in names():
        raise BadInput(unknown("backend", name, names()))
    point = _registered()[name]
    broken = f"the {name} backend ({point.value}) does not load"
    try:
        backend = point.load()
    except Exception as error:  # a plug-in's own code may raise anything
        raise Unavailable(f"{broken}: {type(error).__name__}: {error}") from error
    if not isinstance(backend, Backend):
        raise Unavailable(f"{broken}: expected a Backend, got {type(backend).__name__}")
    return backend


def target(name: str) -> str:
    """Where the backend is, as "module:name", for an interpreter without our entry points."""
    return _registered()[name].value


@cache
def package_folders() -> dict[str, str]:
    """The folder that holds figbench, and that of each backend's package."""
    packages = {point.module.partition(".")[0] for point in _registered()}
    folders = {}
    for package in sorted({"figbench", *packages}):
        if spec := find_spec(package):
            location = next(iter(spec.submodule_search_locations or [str(spec.origin)]))
            folders[package] = str(Path(location).absolute().parent)
    return folders
