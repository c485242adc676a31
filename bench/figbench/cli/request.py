"""From the options of `figbench run` to a request, with every mistake found before any work."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self, cast

from msgspec import Struct

from figbench.cli.shares import share
from figbench.cli.sources import opened
from figbench.cli.text import say
from figbench.errors import BadInput, Unavailable
from figbench.install.installation import Installation, every_installation, select
from figbench.machine.devices import choose_device, default_precision
from figbench.measure.brought import Brought, bring
from figbench.measure.run import Request
from figbench.report import command
from figbench.report.format import Size, Task, Until, size_of
from figbench.report.words import percent
from figbench.spec.load import BUILT_IN, load
from figbench.spec.workload import Workload

DEFAULT_BUDGET = 600
PREFERRED = ("torch", "jax")


class Defaults(NamedTuple):
    every_backend: bool
    modes: Sequence[str]
    sizes: Sequence[str]
    precisions: Sequence[str]
    """Beside the device's default."""
    repeats: int
    batches: Mapping[str, int] = {}
    """Workloads at batches of their own, unless the options name workloads, sizes or batches."""


PRESETS = {
    None: Defaults(False, ["tuned"], ["standard"], [], repeats=3),
    "publish": Defaults(True, ["stock", "tuned"], ["standard", "large"], ["fp32"], repeats=5),
    # Bound by memory bandwidth, by the matrix units, and by launching kernels.
    "nightly": Defaults(
        False, ["tuned"], ["standard"], [], 3, {"figtab1": 32, "figtab3": 256, "cifar1": 32}
    ),
}


class RunOptions(Struct, frozen=True):
    """What `run` and `nightly` are told to measure, under the options' names."""

    seed: int
    timeout: int
    preset: str | None = None
    data: str | None = None
    task: str = "training"
    backend: Sequence[str] = ()
    python: Sequence[str] = ()
    workload: Sequence[str] = ()
    mode: Sequence[str] = ()
    precision: Sequence[str] = ()
    size: Sequence[str] = ()
    batch: Sequence[int] = ()
    epochs: int | None = None
    steps: int | None = None
    repeats: int | None = None
    until: str | None = None
    budget: int | None = None

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        return cls(**{n: given[n] for n in cls.__struct_fields__ if given.get(n) is not None})


def build_request(asked: RunOptions, device_name: str | None, unattended: bool = False) -> Request:
    """With no framework installed, an `unattended` run still starts, to report its failure."""
    defaults = PRESETS[asked.preset]
    if not (asked.backend or asked.preset):
        raise BadInput("pass --backend NAME, --backend all or a --preset")
    repeats = asked.repeats or defaults.repeats
    own_set = bool(defaults.batches) and not (asked.workload or asked.size or asked.batch)
    by_workload = {load(each): each for each in asked.workload or defaults.batches or BUILT_IN}
    names = [workload.name for workload in by_workload]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise BadInput(f"two different workloads are both called {twice!r}; rename one")
    sizes = _distinct(asked.size or ([] if asked.batch else defaults.sizes))
    batches = sorted({*asked.batch})
    workloads: dict[Workload, Size | None] = {}
    for workload, given in by_workload.items():
        wanted = ([], [defaults.batches[given]]) if own_set else (sizes, batches)
        workloads |= _at_each_batch(workload, given, *wanted)
    goal = _until(asked.until, asked.budget)
    known = every_installation(asked.python)
    device = choose_device(device_name)
    chosen_modes = _distinct(asked.mode or defaults.modes)
    try:
        installations = select(asked.backend or ["all"], known, device, chosen_modes)
    except Unavailable as error:
        if not unattended:
            raise
        say(f"figbench: {str(error).splitlines()[0]}")
        installations = [known[PREFERRED[0]]]
    if not (asked.backend or defaults.every_backend):
        installations = [_preferred(installations)]
    chosen_precisions = _distinct(
        asked.precision or [*defaults.precisions, default_precision(device)]
    )

    task = cast(Task, str(asked.task))
    brought: list[Brought] = []
    if asked.data:
        resident = "tuned" in chosen_modes and task == "training"
        with opened(Path(asked.data)) as source:
            brought = bring(source, workloads, device if resident else None, say)
        workloads = dict(zip((each.workload for each in brought), workloads.values(), strict=True))

    # With the defaults spelt out, so that it asks for the same on any machine.
    options: dict[str, Sequence[object]] = {
        "backend": [installation.name for installation in installations],
        "device": [device_name or ("cuda:0" if device.uuid else "cpu")],
        "workload": list(by_workload.values()),
        "data": [asked.data],
        "task": [task if task != "training" else None],
        "mode": chosen_modes,
        "precision": chosen_precisions,
        "size": sizes,
        "batch": batches,
        "epochs": [asked.epochs],
        "steps": [asked.steps],
        "repeats": [repeats],
        "until": [goal and percent(goal.target)],
        "budget": [goal and f"{goal.budget_seconds:.0f}"],
        "seed": [asked.seed],
    }
    if own_set:
        options |= {"workload": [], "size": [], "preset": [asked.preset]}
    return Request(
        workloads=workloads,
        installations=installations,
        modes=chosen_modes,
        precisions=chosen_precisions,
        device=device,
        epochs=asked.epochs,
        steps=asked.steps,
        repeats=repeats,
        until=goal,
        seed=asked.seed,
        timeout=asked.timeout,
        command=command.join(options),
        brought={each.workload: each for each in brought},
        task=task,
    )


def _preferred(installed: list[Installation]) -> Installation:
    preferred = [each for name in PREFERRED for each in installed if each.name == name]
    return (preferred or installed)[0]


def _distinct(words: Iterable[str]) -> list[Any]:
    return list(dict.fromkeys(map(str, words)))


def _at_each_batch(
    workload: Workload, source: str, sizes: Sequence[str], batches: Sequence[int]
) -> dict[Workload, Size | None]:
    wanted = {*batches, *([workload.batch] if "standard" in sizes else [])}
    if "large" in sizes:
        if workload.large_batch is None:
            raise BadInput(
                f"{workload.name} has no large size. Set large_batch in {source}, or pass --batch."
            )
        wanted.add(workload.large_batch)
    return {load(source, batch): size_of(workload, batch) for batch in sorted(wanted)}


def _until(text: str | None, budget: int | None) -> Until | None:
    if text is None:
        if budget is not None:
            raise BadInput("--budget limits the repeats that --until adds; pass --until too")
        return None
    return Until(share("--until", text), budget or DEFAULT_BUDGET, spent_seconds=0)
