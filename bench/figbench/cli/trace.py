"""`figbench trace`."""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

from figbench.backend import registry
from figbench.backend.interface import Precision
from figbench.cli.output import writable
from figbench.cli.sources import opened
from figbench.cli.text import Plainly, device_text, say
from figbench.errors import Unavailable
from figbench.install.installation import every_installation
from figbench.machine.devices import choose_device, default_precision
from figbench.machine.lock import holding
from figbench.measure.brought import bring
from figbench.measure.launcher import Launcher
from figbench.spec.load import load
from figbench.storage import atomically, writable_cache
from figbench.worker.messages import Failed, Trace


def record(
    backend: str,
    pythons: Sequence[str],
    source: str,
    data: Path | None,
    device_name: str | None,
    precision_name: str | None,
    batch: int | None,
    seed: int,
    steps: int,
    out: Path,
    force: bool,
    timeout: float,
) -> None:
    registry.find(backend)
    workload = load(source, batch)
    device = choose_device(device_name)
    precision = cast(Precision, precision_name or default_precision(device))
    launcher = Launcher(every_installation(pythons)[backend], device, "tuned", precision, timeout)
    if reason := launcher.why_unsupported:
        raise Unavailable(reason)
    writable(out, force)
    stored = None
    if data:
        with opened(data) as pictures:
            (brought,) = bring(pictures, [workload], device, say)
        workload, stored = brought.workload, brought.stored
    with atomically(out) as draft, writable_cache(say), holding(device, say):
        say(f"Tracing {workload.name} on {device_text(device)} at {precision}")
        task = Trace(workload, seed, steps, str(draft))
        outcome = launcher.run(task, Plainly(with_stages=True), data=stored)
        if isinstance(outcome, Failed):
            raise Unavailable(f"{outcome.status}: {outcome.reason}")
    print(f"Trace: {out}")
