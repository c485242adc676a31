"""`figbench doctor`."""

from collections.abc import Iterator, Mapping, Sequence

from figbench.cli import card_memory
from figbench.cli.text import Plainly, device_text, say
from figbench.errors import Exit, Unavailable
from figbench.install import wheels
from figbench.install.installation import Installation, every_installation, select
from figbench.machine import nvml, sensors
from figbench.machine.devices import choose_device, default_precision
from figbench.machine.lock import holding
from figbench.measure.launcher import Launcher
from figbench.measure.trial import try_out
from figbench.report.format import Device
from figbench.storage import writable_cache


def doctor(
    backends: Sequence[str], pythons: Sequence[str], device_name: str | None, timeout: float
) -> Exit:
    known = every_installation(pythons)
    try:
        device = choose_device(device_name)
    except Unavailable as error:
        print(f"problem: {error}")
        return Exit.UNAVAILABLE
    readings = nvml.read_card(nvml.handle(device.uuid), sensors.REPORTED) if device.uuid else {}
    memory = [*card_memory.findings(readings)]
    print(*_describe(device, device_name, readings), *(line for _, line in memory), sep="\n")
    examined = select(backends or ["all"], known, device)
    if not backends:
        for absent in (each for each in known.values() if each not in examined):
            if not absent.why_not_on(device):
                print(f"\n{absent.name} is not installed. {absent.why_unusable}")
    return max(examine(examined, device, timeout) + [found for found, _ in memory])


def examine(installations: Sequence[Installation], device: Device, timeout: float) -> list[Exit]:
    """Prints what it finds, and returns a status for each line. Only a mode that works is fine."""
    statuses = []
    with writable_cache(say), holding(device, say):
        for installation in installations:
            where = "figbench's own Python" if installation.shared else installation.python
            print(f"\n{installation.name}, in {where}")
            if libraries := installation.libraries:
                print(f"  {', '.join(f'{name} {version}' for name, version in libraries.items())}")
            for found, line in _findings(installation, device, timeout):
                print(f"  {'problem' if found else 'ok'}: {line}", flush=True)
                statuses.append(found)
    return statuses


def _findings(
    installation: Installation, device: Device, timeout: float
) -> Iterator[tuple[Exit, str]]:
    if reason := installation.why_not_on(device) or installation.why_unusable:
        yield Exit.UNAVAILABLE, reason
        return
    for problem in wheels.problems(installation, device):
        yield Exit.UNAVAILABLE, problem
    precision = default_precision(device)
    for mode in installation.backend.trainers:
        failure = try_out(Launcher(installation, device, mode, precision, timeout), Plainly())
        if failure is None:
            yield Exit.FINE, f"{mode} mode trains convolutions correctly at {precision}"
        elif failure.status == "unsupported":
            yield Exit.UNAVAILABLE, f"{mode} mode: {failure.reason}"
        else:
            wrong = failure.status == "wrong_result"
            yield (
                Exit.WRONG_RESULT if wrong else Exit.UNAVAILABLE,
                f"{mode} mode: {failure.status}: {failure.reason}. To rule out its wheels, run: "
                f"figbench setup {installation.name}",
            )


def _describe(
    device: Device, device_name: str | None, readings: Mapping[str, object]
) -> Iterator[str]:
    yield f"Examining {device_text(device)}"
    if not (device.uuid and device.cuda_version and device.compute_capability):
        if device_name is None:
            yield "  CUDA shows no card. If you have one, see nvidia-smi and CUDA_VISIBLE_DEVICES."
        return
    cuda, capability = (f"{a}.{b}" for a, b in (device.cuda_version, device.compute_capability))
    yield f"  driver {device.driver or 'unknown'}, for CUDA {cuda}; compute capability {capability}"
    try:
        wheels.wheels_for(device)
    except Unavailable as error:
        yield f"  problem: {error}"
    unread: dict[str, list[str]] = {}
    for name, value in readings.items():
        if isinstance(value, nvml.Missing):
            unread.setdefault(value.reason, []).append(name)
    for reason, names in unread.items():
        yield f"  reports will lack {', '.join(names)} ({reason})"
    if not unread:
        yield "  ok: every sensor answers"
