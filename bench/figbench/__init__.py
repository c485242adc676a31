"""A training benchmark for deep learning frameworks and GPUs that proves its maths."""

from importlib import import_module
from typing import TYPE_CHECKING

from figbench.errors import FigbenchError

if TYPE_CHECKING:
    from figbench.api import (
        Training,
        diagram,
        load_data,
        load_model,
        load_training,
        load_workload,
        native,
        train,
    )
    from figbench.training.model import Model

__version__ = "0.1.0.dev0"
__all__ = [
    "FigbenchError",
    "Model",
    "Training",
    "diagram",
    "load_data",
    "load_model",
    "load_training",
    "load_workload",
    "native",
    "train",
]


def __getattr__(name: str) -> object:
    """Late, so that neither a worker nor `--help` imports all that these need."""
    if name not in __all__:
        raise AttributeError(f"module 'figbench' has no attribute {name!r}")
    return getattr(import_module("figbench.api"), name)


def __dir__() -> list[str]:
    return __all__
