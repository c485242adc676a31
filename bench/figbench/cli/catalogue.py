"""`figbench list` and `figbench show`."""

from msgspec import Struct
from msgspec.structs import asdict

from figbench.backend import registry
from figbench.cli.text import figure, print_table
from figbench.spec import cost
from figbench.spec.layers import shape_text
from figbench.spec.load import BUILT_IN, load, locate


def print_catalogue() -> None:
    rows = [
        (w.name, w.description, shape_text(w.input.shape), str(w.batch), f"{w.parameter_count:,}")
        for w in map(load, BUILT_IN)
    ]
    print_table(("workload", "what it is", "input", "batch", "parameters"), rows, left=2)
    print()
    states = [(name, registry.why_not_installed(name) or "installed") for name in registry.names()]
    print_table(("backend", "state"), states, left=2)


def print_source(source: str) -> None:
    load(source)
    print(locate(source).read_text(encoding="utf-8-sig"), end="")


def print_workload(source: str, batch: int | None) -> None:
    workload = load(source, batch)
    print(": ".join(filter(None, (workload.name, workload.description))), end="\n\n")
    rows = [("", "input", "", shape_text(workload.input.shape), "", "")]
    layers = zip(workload.nodes, cost.layer_flops(workload), strict=True)
    for number, (node, flops) in enumerate(layers, start=1):
        count = sum(parameter.size for parameter in node.parameters)
        rows.append(
            (
                str(number),
                node.layer.kind,
                _settings(node.layer),
                shape_text(node.output_shape),
                f"{count:,}" if count else "",
                figure(flops / 1e6) if flops else "",
            )
        )
    print_table(("", "layer", "settings", "output", "parameters", "MFLOP a step"), rows, left=3)
    optimizer, data = workload.optimizer, workload.data
    facts = {
        "parameters": f"{workload.parameter_count:,}",
        "arithmetic": f"{figure(cost.step_flops(workload) / 1e9)} GFLOP a step",
        "fewest bytes": f"{figure(cost.step_bytes(workload) / 1e6)} MB a step",
        "batch": f"{workload.batch:,}",
        "epoch steps": f"{workload.steps_per_epoch:,}",
        "pictures": f"{data.train:,}, generated ({data.generator})",
        "loss": "binary cross-entropy" if workload.binary else "cross-entropy",
        "optimizer": f"{type(optimizer).__name__}, {_settings(optimizer)}",
        "augmentation": _settings(workload.augmentation) if workload.augmentation else "none",
    }
    print()
    for name, fact in facts.items():
        print(f"{name:<14}{fact}")


def _settings(table: Struct) -> str:
    return ", ".join(
        name
        if value is True
        else f"{name} {shape_text(value) if isinstance(value, tuple) else value}"
        for name, value in asdict(table).items()
        if value
    )
