"""Reading workloads from TOML: the built-in ones by name, a user's own by path."""

import glob
from pathlib import Path

import msgspec

from figbench.errors import BadInput, unknown
from figbench.spec.explain import explain
from figbench.spec.workload import Workload
from figbench.user_files import read_toml

BUILT_IN = ("figtab1", "figtab2", "figtab3", "cifar1", "cifar2", "catsdogs1", "catsdogs2")
"""The seven that a run measures by default."""
NAMED = (*BUILT_IN, "figtab-tiny")


def locate(name_or_path: str) -> Path:
    if name_or_path in NAMED:
        return Path(__file__).parent / "workloads" / f"{name_or_path}.toml"
    path = Path(name_or_path)
    if path.is_file():
        return path
    if path.suffix or len(path.parts) > 1:
        raise BadInput(f"{path}: no such workload file")
    files = sorted(file.name for file in Path().glob(f"{glob.escape(name_or_path)}.toml"))
    raise BadInput(f"{unknown('workload', name_or_path, [*NAMED, *files])} A .toml file works too.")


def load(name_or_path: str, batch: int | None = None) -> Workload:
    """The workload, at another batch size than its own if one is given."""
    path = locate(name_or_path)
    document = read_toml(path)
    try:
        workload = msgspec.convert(document, Workload)
    except msgspec.ValidationError as error:
        raise BadInput(f"{path}: {explain(error, document)}") from None
    resized = document | {"batch": batch or workload.batch}
    try:
        return msgspec.convert(resized, Workload)
    except msgspec.ValidationError as error:
        problem = explain(error, resized)
        raise BadInput(f"{workload.name} at batch {batch}: {problem}") from None
