"""What `train` is asked for, on the command line or in Python."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar, get_args

from figbench.backend import registry
from figbench.backend.interface import Mode, Precision
from figbench.errors import BadInput, FigbenchError, Unavailable, WrongResult, unknown
from figbench.install.installation import every_installation
from figbench.machine.devices import choose_device, default_precision
from figbench.measure.launcher import Launcher
from figbench.report import command
from figbench.worker.messages import Failed, Outcome

DEFAULT_TIMEOUT = 1800
MOST_SEEDS = 1000

_Answer = TypeVar("_Answer")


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


def launcher_for(
    backend: str,
    pythons: Sequence[str],
    device_name: str | None,
    mode: str,
    precision: str | None,
    timeout: float,
) -> Launcher:
    registry.find(backend)
    device = choose_device(device_name)
    modes: dict[str, Mode] = {each: each for each in get_args(Mode)}
    precisions: dict[str, Precision] = {each: each for each in get_args(Precision)}
    precision = precision or default_precision(device)
    for kind, name, known in (("mode", mode, modes), ("precision", precision, precisions)):
        if name not in known:
            raise BadInput(unknown(kind, name, known))
    installation = every_installation(pythons)[backend]
    launcher = Launcher(installation, device, modes[mode], precisions[precision], timeout)
    if reason := launcher.why_unsupported:
        raise Unavailable(reason)
    return launcher


def error_for(failure: Failed) -> FigbenchError:
    kind = WrongResult if failure.status == "wrong_result" else Unavailable
    return kind(f"{failure.status}: {failure.reason}")


def answer(outcome: Outcome, kind: type[_Answer]) -> _Answer:
    if isinstance(outcome, Failed):
        raise error_for(outcome)
    assert isinstance(outcome, kind)
    return outcome
