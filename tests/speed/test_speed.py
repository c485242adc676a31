"""Tuned mode beside ordinary loops. Only a wrong result fails; the times are printed."""

import statistics
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import pytest
from msgspec import structs

from figbench.report.format import Ceilings
from figbench.report.roofline import roofline
from figbench.spec.cost import nominal_step_seconds
from figbench.spec.load import BUILT_IN, load
from tests.speed import contender
from tests.support.checking import Target, complaints, framework_process, skip_unless_usable

ROUNDS = 5
KERAS = {"cpu": ["fit", "fit-32"], "cuda": ["fit", "fit-32"]}
STYLES = {
    "torch": {
        "cpu": ["loader", "resident", "compiled"],
        "cuda": ["loader", "resident", "compiled", "graph"],
    },
    # On a CPU, XLA's convolutions are many times slower inside a scan.
    "jax": {"cpu": ["jit"], "cuda": ["jit", "scan"]},
    "triton": {"cuda": ["loader", "compiled", "graph"]},
    "keras": KERAS,
    "keras-jax": {**KERAS, "cpu": ["fit"]},
}
"""Each framework's rivals, its tutorial's loop first."""

UNTUNED = {
    **{
        path.stem: (str(path), None, None)
        for path in sorted(Path(__file__).with_name("workloads").glob("*.toml"))
    },
    "cifar1-batch-1": ("cifar1", 1, None),
    "figtab3-batch-7": ("figtab3", 7, None),
    "cifar1-batch-1024": ("cifar1", 1024, None),
    "cifar1-bf16": ("cifar1", None, "bf16"),
    "figtab3-bf16": ("figtab3", None, "bf16"),
}
"""Each case's workload, and its batch and precision if not the usual ones."""


class StepClock:
    """pytest-benchmark's timer. It advances by the time of a step, as its own process took it."""

    now = 0.0

    def __call__(self):
        return self.now


CLOCK = StepClock()
pytestmark = [pytest.mark.benchmark(timer=CLOCK), pytest.mark.parametrize("backend", STYLES)]


@pytest.mark.parametrize("name", BUILT_IN)
def test_the_seven(race, backend, name):
    race(backend, name)


@pytest.mark.parametrize("case", UNTUNED)
def test_untuned(race, backend, case):
    race(backend, *UNTUNED[case])


@pytest.fixture(scope="session")
def probes():
    return {}


@pytest.fixture
def race(benchmark, device, probes, record_property, request):
    def race(backend, name, batch=None, precision=None):
        precision = precision or ("tf32" if device == "cuda" else "fp32")
        workload = _one_round(load(name), batch, device)
        steps = workload.steps_per_epoch
        target = Target(backend, device, precision, steps if device == "cuda" else 1)
        skip_unless_usable(target)
        if target.interpreted:
            pytest.skip("needs a card")
        with ExitStack() as processes:
            calls = _started(processes, target, workload)
            times = {style: [] for style in calls}

            def take_turn(style):
                times[style].append(calls[style](contender.epoch_seconds) / steps)
                CLOCK.now += times[style][-1]

            def rivals_turns():
                for style in STYLES[backend][device]:
                    take_turn(style)

            benchmark.pedantic(lambda: take_turn("figbench"), setup=rivals_turns, rounds=ROUNDS)
            peaks = {style: call(contender.peak_bytes) for style, call in calls.items()}
            if (backend, precision) not in probes:
                found = structs.asdict(calls["figbench"](contender.ceilings))
                probes[backend, precision] = Ceilings(backend, precision, **found, reason=None)
            gathered = calls["figbench"](contender.evidence)
        assert complaints(workload, gathered, target.bounds) == []
        seconds = {style: statistics.median(each) for style, each in times.items()}
        near = roofline(
            workload, "tuned", precision, steps, seconds["figbench"], [probes[backend, precision]]
        )
        benchmark.extra_info.update(
            backend=backend,
            case=request.node.callspec.id.removesuffix(f"-{backend}"),
            set=request.node.originalname.removeprefix("test_").replace("_", " "),
            precision=precision,
            step_seconds=times,
            peak_bytes=peaks,
            roofline_share=near and near.share,
        )
        record_property("race", benchmark.extra_info)

    return race


def _one_round(workload, batch, device):
    """With an epoch of whole batches that takes a fraction of a second."""
    workload = structs.replace(workload, batch=batch or workload.batch)
    seconds, fewest, most = (20, 32, 320) if device == "cuda" else (0.6, 2, 64)
    train = workload.batch * min(max(round(seconds / nominal_step_seconds(workload)), fewest), most)
    return structs.replace(workload, data=structs.replace(workload.data, train=train))


def _started(processes, target, workload):
    """A way to call each contender's process. They compile together, and are timed in turns."""
    framework = "torch" if target.backend == "triton" else target.backend.partition("-")[0]
    loop = f"tests.speed.{framework}_loops:Loop"
    # Rivals get stock mode's environment, which leaves the allocator as ordinary code finds it.
    ordinary, how = replace(target, mode="stock"), (workload, target.platform, target.precision)
    entries = {
        **{
            style: (ordinary, loop, style, *how)
            for style in STYLES[target.backend][target.platform]
        },
        "figbench": (target, f"{contender.__name__}:Figbench", target, workload),
    }
    calls = {
        style: processes.enter_context(framework_process(entry[0]))
        for style, entry in entries.items()
    }
    with ThreadPoolExecutor(len(calls)) as pool:
        list(pool.map(lambda style: calls[style](contender.start, *entries[style][1:]), calls))
    return calls
