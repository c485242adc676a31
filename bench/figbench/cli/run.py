"""`figbench run`."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import cast

from figbench.backend import registry
from figbench.backend.interface import Precision
from figbench.cli.output import report_path
from figbench.cli.progress import Progress
from figbench.cli.results import print_results
from figbench.cli.text import console
from figbench.errors import BadInput, Exit
from figbench.measure.devices import choose_device, default_precision
from figbench.measure.run import Request, Run
from figbench.report.format import Report, write
from figbench.spec.load import BUILT_IN, load


def build_request(
    backends: list[str],
    device_name: str | None,
    sources: list[str] | None,
    precisions: Sequence[str] | None,
    batch: int | None,
    epochs: int | None,
    steps: int | None,
    repeats: int,
    seed: int,
    timeout: int,
) -> Request:
    by_workload = {load(source, batch): source for source in sources or BUILT_IN}
    names = [workload.name for workload in by_workload]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise BadInput(f"two different workloads are both called {twice!r}; rename one")
    backends = registry.select(backends)
    device = choose_device(device_name)
    precisions = list(dict.fromkeys(map(str, precisions or [default_precision(device)])))

    # With the defaults spelt out, so that it asks for the same on any machine.
    options: dict[str, Sequence[object]] = {
        "backend": backends,
        "device": [device_name or ("cuda:0" if device.uuid else "cpu")],
        "workload": list(by_workload.values()),
        "mode": ["tuned"],
        "precision": precisions,
        "batch": [batch],
        "epochs": [epochs],
        "steps": [steps],
        "repeats": [repeats],
        "seed": [seed],
    }
    words = ["figbench", "run"]
    for option, values in options.items():
        words += [w for value in values if value is not None for w in (f"--{option}", str(value))]
    return Request(
        workloads=list(by_workload),
        backends=backends,
        precisions=cast(list[Precision], precisions),
        device=device,
        epochs=epochs,
        steps=steps,
        repeats=repeats,
        seed=seed,
        timeout=timeout,
        command=shlex.join(words),
    )


def run_and_report(request: Request, out: Path, force: bool) -> Exit:
    path = report_path(out, force)
    run = Run(request)
    try:
        with Progress(request) as progress:
            run.measure(progress)
    finally:
        # Whatever stopped the run, keep what it finished.
        report = run.report()
        if report.results:
            try:
                write(report, path)
            finally:
                print_results(report)
            console().print(f"Report: {path}", soft_wrap=True)
    return exit_status(report)


def exit_status(report: Report) -> Exit:
    statuses = {result.status for result in report.results}
    if "wrong_result" in statuses:
        return Exit.WRONG_RESULT
    return Exit.FINE if statuses == {"ok"} else Exit.UNAVAILABLE
