"""What `train` is asked for, on the command line or in Python."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from figbench.defaults import DEFAULT_TIMEOUT
from figbench.errors import BadInput
from figbench.measure.launcher import Launcher
from figbench.report import command

MOST_SEEDS = 1000


@dataclass(frozen=True, kw_only=True)
class Request:
    workload: str
    backend: str
    out: Path
    device: str | None = None
    mode: str = "tuned"
    precision: str | None = None
    batch: int | None = None
    data: Path | None = None
    validation_data: Path | None = None
    epochs: int | None = None
    target_accuracy: float | None = None
    min_accuracy: float | None = None
    max_gap: float | None = None
    seed: int = 0
    seeds: int = 1
    resume: bool = False
    force: bool = False
    python: Sequence[str] = ()
    timeout: float = DEFAULT_TIMEOUT

    def __post_init__(self) -> None:
        for name, low, high in (
            ("batch", 1, 10**6),
            ("epochs", 1, 10**6),
            ("seed", 0, 2**32 - 1),
            ("seeds", 1, MOST_SEEDS),
            ("target_accuracy", 1e-6, 1),
            ("min_accuracy", 0, 1),
            ("max_gap", 0, 1),
        ):
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise BadInput(f"{name}: expected {low:g} to {high:,}, got {value}")

    def command(self, launcher: Launcher, batch: int, epochs: int) -> str:
        given = {
            "backend": self.backend,
            "device": self.device or ("cuda:0" if launcher.device.uuid else "cpu"),
            "workload": self.workload,
            "data": self.data,
            "validation-data": self.validation_data,
            "mode": launcher.mode,
            "precision": launcher.precision,
            "batch": batch,
            "epochs": epochs,
            "target-accuracy": self.target_accuracy,
            "seed": self.seed,
            "seeds": self.seeds,
            "out": self.out.absolute().name,
        }
        return command.join({name: [value] for name, value in given.items()}, "train")
