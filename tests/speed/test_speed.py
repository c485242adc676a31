"""Tuned mode beside ordinary loops. Only a wrong result fails; the times are printed."""

import statistics
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from msgspec import structs

from figbench.report.format import Ceilings
from figbench.report.roofline import roofline
from figbench.spec.cost import nominal_step_seconds
from figbench.spec.load import BUILT_IN, load
from tests.speed import contender
from tests.speed.field import FIGBENCH, RIVALS, Field
from tests.support.checking import Target, complaints, skip_unless_usable

HERE = Path(__file__)
ROUNDS = 5
UNTUNED = {
    **{
        path.stem: (str(path), None, None)
        for path in sorted(HERE.with_name("workloads").glob("*.toml"))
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
pytestmark = [
    pytest.mark.benchmark(timer=CLOCK),
    pytest.mark.parametrize("backend", RIVALS["cuda"]),
]


@pytest.mark.parametrize("name", BUILT_IN)
def test_the_seven(race, backend, name):
    race(backend, name)


@pytest.mark.parametrize("case", UNTUNED)
def test_untuned(race, backend, case):
    race(backend, *UNTUNED[case])


@pytest.fixture(scope="session")
def probes():
    return {}


@pytest.fixture(scope="session")
def field():
    with closing(Field()) as field:
        yield field


@pytest.fixture
def race(benchmark, device, field, probes, record_property, request):
    def race(backend, name, batch=None, precision=None):
        precision = precision or ("tf32" if device == "cuda" else "fp32")
        workload = _one_round(load(name), batch, device)
        steps = workload.steps_per_epoch
        target = Target(backend, device, precision, steps if device == "cuda" else 1)
        skip_unless_usable(target)
        if target.interpreted:
            pytest.skip("needs a card")
        calls = field.lineup(target, workload, _together(target, request.session))
        times = {style: [] for style in calls}

        def take_turns(*styles):
            for style in styles:
                times[style].append(calls[style](contender.epoch_seconds) / steps)
                CLOCK.now += times[style][-1]

        *rivals, _ = calls
        benchmark.pedantic(
            lambda: take_turns(FIGBENCH), setup=lambda: take_turns(*rivals), rounds=ROUNDS
        )
        peaks = {style: call(contender.peak_bytes) for style, call in calls.items()}
        if (backend, precision) not in probes:
            found = structs.asdict(calls[FIGBENCH](contender.ceilings))
            probes[backend, precision] = Ceilings(backend, precision, **found, reason=None)
        gathered = calls[FIGBENCH](contender.evidence)
        assert complaints(workload, gathered, target.bounds) == []
        seconds = {style: statistics.median(each) for style, each in times.items()}
        near = roofline(
            workload, "tuned", precision, steps, seconds[FIGBENCH], [probes[backend, precision]]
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


def _together(target, session):
    """A card's machine has the cores and memory to compile for all the chosen backends at once."""
    if target.platform == "cpu":
        return [target]
    chosen = {item.callspec.params["backend"] for item in session.items if item.path == HERE}
    targets = [replace(target, backend=backend) for backend in sorted(chosen)]
    return [each for each in targets if not each.launcher.why_unsupported]


def _one_round(workload, batch, device):
    """With an epoch of whole batches that takes a fraction of a second."""
    workload = structs.replace(workload, batch=batch or workload.batch)
    seconds, fewest, most = (20, 32, 320) if device == "cuda" else (0.6, 2, 64)
    train = workload.batch * min(max(round(seconds / nominal_step_seconds(workload)), fewest), most)
    return structs.replace(workload, data=structs.replace(workload.data, train=train))
