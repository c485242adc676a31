"""How near a result comes to what the device was measured to be able to do."""

import math
from collections.abc import Iterable, Sequence

from figbench.backend.interface import Mode, Precision
from figbench.report.format import Ceilings, Limit, Roofline
from figbench.spec import cost
from figbench.spec.workload import Workload


def best(probes: Sequence[Ceilings], precision: Precision) -> dict[Limit, float | None]:
    """The highest rates that any backend reached, since they are the device's."""

    def highest(rates: Iterable[float | None]) -> float | None:
        return max(filter(None, rates), default=None)

    at_precision = [probe for probe in probes if probe.precision == precision]
    return {
        "arithmetic": highest(probe.matrix_flops_per_second for probe in at_precision),
        "memory": highest(probe.copy_bytes_per_second for probe in probes),
        "transfer": highest(probe.host_to_device_bytes_per_second for probe in probes),
    }


def work(workload: Workload, mode: Mode, timed_steps: int) -> dict[Limit, float]:
    """The FLOPs, the bytes in memory and the bytes from the host of a mean timed step."""
    # Tuned mode pads a short batch and does the work. Stock mode does not.
    real = min(1, workload.data.train / (timed_steps * workload.batch)) if mode == "stock" else 1
    sent = workload.batch * math.prod(workload.input.shape) if mode == "stock" else 0
    return {
        "arithmetic": real * cost.step_flops(workload),
        "memory": cost.step_bytes(workload),
        "transfer": real * sent,
    }


def roofline(
    workload: Workload,
    mode: Mode,
    precision: Precision,
    timed_steps: int,
    step_seconds: float,
    probes: Sequence[Ceilings],
) -> Roofline | None:
    """None without ceilings, or if the step beat them: then they do not bound it."""
    rates = best(probes, precision)
    if not (rates["arithmetic"] and rates["memory"]):
        return None
    amounts = work(workload, mode, timed_steps)
    floors = {limit: amounts[limit] / rate for limit, rate in rates.items() if rate}
    limit = max(floors, key=floors.__getitem__)
    share = floors[limit] / step_seconds
    return Roofline(limit, floors[limit], share) if share <= 1 else None
