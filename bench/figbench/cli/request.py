"""From the options of `figbench run` to a request, with every mistake found before any work."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from figbench.cli.text import share
from figbench.errors import BadInput
from figbench.install.installation import every_installation, select
from figbench.machine.devices import choose_device, default_precision
from figbench.measure.run import Request
from figbench.report import command
from figbench.report.format import Size, Until
from figbench.report.words import percent
from figbench.spec.load import BUILT_IN, load
from figbench.spec.workload import Workload

DEFAULT_BUDGET = 600


class Defaults(NamedTuple):
    backends: Sequence[str]
    modes: Sequence[str]
    sizes: Sequence[str]
    precisions: Sequence[str]
    """Beside the device's default."""
    repeats: int


PRESETS = {
    None: Defaults([], ["tuned"], ["standard"], [], repeats=3),
    "publish": Defaults(["all"], ["stock", "tuned"], ["standard", "large"], ["fp32"], repeats=5),
}


def build_request(
    *,
    backends: Sequence[str],
    preset: str | None,
    pythons: Sequence[str],
    device_name: str | None,
    sources: Sequence[str],
    modes: Sequence[str],
    precisions: Sequence[str],
    sizes: Sequence[str],
    batches: Sequence[int],
    epochs: int | None,
    steps: int | None,
    repeats: int | None,
    until: str | None,
    budget: int | None,
    seed: int,
    timeout: int,
) -> Request:
    defaults = PRESETS[preset]
    if not (backends := backends or defaults.backends):
        raise BadInput("pass --backend NAME, --backend all or --preset publish")
    repeats = repeats or defaults.repeats
    by_workload = {load(source): source for source in sources or BUILT_IN}
    names = [workload.name for workload in by_workload]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise BadInput(f"two different workloads are both called {twice!r}; rename one")
    sizes, batches = _distinct(sizes or ([] if batches else defaults.sizes)), sorted({*batches})
    workloads: dict[Workload, Size | None] = {}
    for workload, source in by_workload.items():
        workloads |= _at_each_batch(workload, source, sizes, batches)
    goal = _until(until, budget)
    installations = select([*backends], every_installation(pythons))
    device = choose_device(device_name)
    chosen_modes = _distinct(modes or defaults.modes)
    chosen_precisions = _distinct(precisions or [*defaults.precisions, default_precision(device)])

    # With the defaults spelt out, so that it asks for the same on any machine.
    options: dict[str, Sequence[object]] = {
        "backend": [installation.name for installation in installations],
        "device": [device_name or ("cuda:0" if device.uuid else "cpu")],
        "workload": list(by_workload.values()),
        "mode": chosen_modes,
        "precision": chosen_precisions,
        "size": sizes,
        "batch": batches,
        "epochs": [epochs],
        "steps": [steps],
        "repeats": [repeats],
        "until": [goal and percent(goal.target)],
        "budget": [goal and f"{goal.budget_seconds:.0f}"],
        "seed": [seed],
    }
    return Request(
        workloads=workloads,
        installations=installations,
        modes=chosen_modes,
        precisions=chosen_precisions,
        device=device,
        epochs=epochs,
        steps=steps,
        repeats=repeats,
        until=goal,
        seed=seed,
        timeout=timeout,
        command=command.join(options),
    )


def _distinct(words: Iterable[str]) -> list[Any]:
    return list(dict.fromkeys(map(str, words)))


def _at_each_batch(
    workload: Workload, source: str, sizes: Sequence[str], batches: Sequence[int]
) -> dict[Workload, Size | None]:
    named: dict[int | None, Size] = {workload.large_batch: "large", workload.batch: "standard"}
    wanted = {*batches, *([workload.batch] if "standard" in sizes else [])}
    if "large" in sizes:
        if workload.large_batch is None:
            raise BadInput(
                f"{workload.name} has no large size. Set large_batch in {source}, or pass --batch."
            )
        wanted.add(workload.large_batch)
    return {load(source, batch): named.get(batch) for batch in sorted(wanted)}


def _until(text: str | None, budget: int | None) -> Until | None:
    if text is None:
        if budget is not None:
            raise BadInput("--budget limits the repeats that --until adds; pass --until too")
        return None
    return Until(share("--until", text), budget or DEFAULT_BUDGET, spent_seconds=0)
