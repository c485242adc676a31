"""Finding backends through their entry points."""

from importlib.metadata import entry_points
from importlib.util import find_spec

from figbench.backend.interface import Backend
from figbench.errors import BadInput, Unavailable, unknown

GROUP = "figbench.backends"


def names() -> list[str]:
    return sorted(entry_points(group=GROUP).names)


def find(name: str) -> Backend:
    registered = entry_points(group=GROUP)
    if name not in registered.names:
        raise BadInput(unknown("backend", name, sorted(registered.names)))
    backend: Backend = registered[name].load()
    return backend


def why_not_installed(name: str) -> str | None:
    backend = find(name)
    missing = [module for module in backend.modules if find_spec(module) is None]
    if not missing:
        return None
    return f"The {name} backend needs {' and '.join(missing)}. Install with: {backend.install}"


def select(requested: list[str]) -> list[str]:
    """The requested backends without repeats, with "all" standing for every one installed."""
    selected = []
    for name in requested:
        if name == "all":
            selected += _installed()
        else:
            find(name)
            selected.append(name)
    return list(dict.fromkeys(selected))


def _installed() -> list[str]:
    reasons = {name: why_not_installed(name) for name in names()}
    installed = [name for name, reason in reasons.items() if reason is None]
    if not installed:
        raise Unavailable("\n".join(["no framework is installed.", *map(str, reasons.values())]))
    return installed
