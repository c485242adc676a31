"""Made-up repeats, and whole reports that agree with themselves."""

from functools import cache

import msgspec
from msgspec.structs import replace

from figbench.check.verdict import Finding
from figbench.compare.cells import gather
from figbench.report import format as parts
from figbench.report.conditions import CardConditions, Conditions, HostConditions, Range
from figbench.report.derived import derived
from figbench.report.file import encode
from figbench.report.format import Memory, Repeat
from figbench.report.outline import outline_of
from figbench.spec.load import load

TIGHT = (1.0, 1.002, 0.998, 1.001, 0.999)
WIDE = (0.9, 1.0, 1.1)
HOSTILE = (
    '<img src=x onerror="document.title=1"></script>&amp;]]>',
    "=cmd|' /C calc'!A0;@SUM(1)",
    r"\input{/dev/null} $x^2$ 50% #1 a_b & ~ [x] -- `",
    "[a](http://a.example) | *b* _c_ ~~d~~ www.e.example",
    'line\nbreak \x1b[31m \x00 "quoted\\ } {{ 7*7 }}',
)


def steady(value):
    return Range(value, value, value)


def repeat(step_seconds=(1.0,), process_bytes=1, card=None, others=0.0, timed_share=1.0, **host):
    """Of a window of 2 s on four cores. `card` has fields of its conditions."""
    missing = {} if process_bytes else {"process_peak_bytes": "unreadable"}
    host = HostConditions(
        usable_cores=4, load_average=1, other_busy_cores=others, missing={}, **host
    )
    sensors = None if card is None else CardConditions(**{"missing": {}} | card)
    conditions = Conditions(2.0, timed_share, 0.0, host, sensors)
    memory = Memory(10, process_bytes, 30, missing)
    return Repeat(0, 0, list(step_seconds), [], memory, conditions)


def result(seconds=0.01, workload="cifar1", noise=TIGHT, *, batch=None, steps=None, **fields):
    """A function of the device, for `report`. `joules` is a step's, and `mebibytes` a process's."""
    return lambda device: _result(device, seconds, workload, noise, batch, steps, **fields)


def report(*results, card="H100", number=0, day=1, **fields):
    """`card` is None for a CPU."""
    device = parts.Device("cpu", "Some CPU", 2**34)
    if card:
        uuid = f"GPU-{number:08x}-1111-2222-3333-444444444444"
        device = parts.Device("cuda", card, 2**36, uuid, (9, 0), "580.1", (13, 0))
    made = [make(device) for make in results or [result()]]
    whole = parts.Report(
        schema=1,
        figbench="1",
        method=1,
        started=f"2027-01-{day:02}T00:00:00+00:00",
        resumed=[],
        command="figbench run --backend jax --device cuda:0 --repeats 5 --seed 0",
        complete=True,
        until=None,
        host=parts.Host("node7", "Linux", "Some CPU", 4, None, 2**34, "3.11"),
        device=device,
        ceilings=_CEILINGS,
        results=[each for each, _ in made],
        workloads=[*dict.fromkeys(workload for _, workload in made)],
    )
    return replace(whole, **fields)


def cells(*reports):
    return gather(map(outline_of, reports))


def save(path, whole):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode(whole))
    return path


def as_json(whole):
    return msgspec.json.decode(encode(whole))


def hostile():
    """Every name that a report can carry, as something that some format would obey."""
    return [
        report(
            result(backend=text, libraries={text: text}),
            result(backend=text, batch=64, libraries={text: text}),
            result(backend=text, workload="cifar2", status="crashed", libraries={text: text}),
            lambda device, text=text: _renamed(
                result(backend=text, libraries={text: text}), device, text
            ),
            card=text,
            number=number,
        )
        for number, text in enumerate(HOSTILE)
    ]


def _renamed(make, device, name):
    made, workload = make(device)
    failed = replace(made, workload=name, status="oom", reason=name, repeats=[])
    return failed, workload


_CEILINGS = [parts.Ceilings("jax", "fp32", 1e12, 1e13, None, None)]
_load = cache(load)


def _result(
    device,
    seconds,
    name,
    noise,
    batch,
    steps,
    *,
    backend="jax",
    mode="tuned",
    precision="fp32",
    status="ok",
    mebibytes=100,
    joules=2.0,
    libraries=None,
    card=None,
    **fields,
):
    workload, own = _load(name, batch), _load(name)
    steps = steps or workload.steps_per_epoch
    repeats = []
    for factor in noise if status == "ok" else ():
        sensors = {"energy_joules": joules * factor * 3 * steps, **(card or {})}
        made = repeat([seconds * factor] * 3, card=sensors if device.uuid else None)
        window = replace(made.conditions, window_seconds=seconds * factor * 3 * steps)
        size = round(mebibytes * 2**20)
        memory = (
            Memory(size, 5 * size, 6 * size, {}) if device.uuid else Memory(None, size, None, {})
        )
        repeats.append(replace(made, losses=[1.0] * 3, conditions=window, memory=memory))
    made = parts.Result(
        workload=name,
        backend=backend,
        mode=mode,
        precision=precision,
        batch=workload.batch,
        size=parts.size_of(own, workload.batch),
        seed=0,
        status=status,
        reason=None if status == "ok" else "it broke",
        digests=parts.Digests(workload.digest, "d" * 64, "e" * 64),
        data=parts.DataSource("textures", True, workload.data.train),
        timed_steps=steps,
        until=None,
        measured_precision=None,
        repeats=repeats,
        repeats_before_failure=[],
        earlier_failures=[],
        check=parts.Check(True, False, 1.0, [[Finding("the loss", 0.1, 1.0)]] * len(repeats)),
        lowering=parts.Lowering(1, ("scan",), libraries or {"jax": "0.10"}, {}),
        **derived(repeats, workload, mode, precision, steps, _CEILINGS),
    )
    return replace(made, **fields), workload
