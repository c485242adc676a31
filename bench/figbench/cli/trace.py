"""`figbench trace`."""

import sys
from pathlib import Path
from typing import cast

from figbench.backend import registry
from figbench.backend.interface import Precision
from figbench.cli.output import writable
from figbench.cli.text import device_text
from figbench.errors import Unavailable
from figbench.measure.cell import why_unsupported
from figbench.measure.devices import choose_device, default_precision
from figbench.measure.environment import worker_environment
from figbench.measure.messages import Failed, Job, Trace
from figbench.measure.process import run_job
from figbench.spec.load import load
from figbench.storage import atomically


def record(
    backend: str,
    source: str,
    device_name: str | None,
    precision_name: str | None,
    batch: int | None,
    seed: int,
    steps: int,
    out: Path,
    force: bool,
    timeout: float,
) -> None:
    workload = load(source, batch)
    device = choose_device(device_name)
    precision = cast(Precision, precision_name or default_precision(device))
    if reason := why_unsupported(backend, device, precision):
        raise Unavailable(reason)
    print(f"Tracing {workload.name} on {device_text(device)} at {precision}", file=sys.stderr)
    with atomically(writable(out, force)) as draft:
        job = Job(backend, workload, device.platform, precision, seed, Trace(steps, str(draft)))
        environment = worker_environment(registry.find(backend), device)
        outcome = run_job(job, environment, timeout, lambda stage: print(stage, file=sys.stderr))
        if isinstance(outcome, Failed):
            raise Unavailable(f"{outcome.status}: {outcome.reason}")
    print(f"Trace: {out}")
