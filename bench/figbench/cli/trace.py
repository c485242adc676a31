"""`figbench trace`."""

from collections.abc import Sequence
from pathlib import Path

from figbench.cli.output import writable
from figbench.cli.sources import opened
from figbench.cli.text import Plainly, device_text, say
from figbench.machine.lock import holding
from figbench.measure.brought import bring
from figbench.measure.single import answer, launcher_for
from figbench.spec.load import load
from figbench.storage import atomically, writable_cache
from figbench.worker.messages import Done, Trace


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
    launcher = launcher_for(backend, pythons, device_name, "tuned", precision_name, timeout)
    workload, device, precision = load(source, batch), launcher.device, launcher.precision
    writable(out, force)
    stored = None
    if data:
        with opened(data) as pictures:
            (brought,) = bring(pictures, [workload], device, say)
        workload, stored = brought.workload, brought.stored
    with atomically(out) as draft, writable_cache(say), holding(device, say):
        say(f"Tracing {workload.name} on {device_text(device)} at {precision}")
        task = Trace(workload, seed, steps, str(draft))
        answer(launcher.run(task, Plainly(with_stages=True), data=stored), Done)
    print(f"Trace: {out}")
