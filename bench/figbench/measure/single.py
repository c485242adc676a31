"""One worker outside a run, whose failure is the command's."""

from collections.abc import Sequence
from typing import get_args

from figbench.backend import registry
from figbench.backend.interface import Mode, Precision
from figbench.errors import BadInput, FigbenchError, Unavailable, WrongResult, unknown
from figbench.install.installation import every_installation
from figbench.machine.devices import choose_device, default_precision
from figbench.measure.launcher import Launcher
from figbench.worker.messages import Failed, Outcome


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


def answer[Answer](outcome: Outcome, kind: type[Answer]) -> Answer:
    if isinstance(outcome, Failed):
        raise error_for(outcome)
    assert isinstance(outcome, kind)
    return outcome
