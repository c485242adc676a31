"""`figbench list` and `figbench show`."""

from figbench.cli.text import print_table
from figbench.install.installation import every_installation
from figbench.report.words import figure
from figbench.spec import cost
from figbench.spec.layers import settings_text, shape_text
from figbench.spec.load import NAMED, load, locate


def print_catalogue() -> None:
    rows = [
        (
            workload.name,
            workload.description,
            shape_text(workload.input.shape),
            *(f"{n:,}" for n in (workload.batch, workload.large_batch, workload.parameter_count)),
        )
        for workload in map(load, NAMED)
    ]
    words = ("workload", "what it is")
    print_table((*words, "input", "batch", "large", "parameters"), rows, words)
    print()
    states = [
        (name, each.why_unusable or "installed" + f" in {each.python}" * (not each.shared))
        for name, each in every_installation().items()
    ]
    print_table(words := ("backend", "state"), states, words)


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
                settings_text(node.layer),
                shape_text(node.output_shape),
                f"{count:,}" if count else "",
                figure(flops / 1e6) if flops else "",
            )
        )
    words = ("", "layer", "settings")
    print_table((*words, "output", "parameters", "MFLOP a step"), rows, words)
    optimizer, data = workload.optimizer, workload.data
    facts = {
        "parameters": f"{workload.parameter_count:,}",
        "arithmetic": f"{figure(cost.step_flops(workload) / 1e9)} GFLOP a step",
        "fewest bytes": f"{figure(cost.step_bytes(workload) / 1e6)} MB a step",
        "batch": f"{workload.batch:,}",
        "large batch": f"{workload.large_batch:,}" if workload.large_batch else "none",
        "epoch steps": f"{workload.steps_per_epoch:,}",
        "pictures": f"{data.train:,}, generated ({data.generator})",
        "loss": "binary cross-entropy" if workload.binary else "cross-entropy",
        "optimizer": f"{type(optimizer).__name__}, {settings_text(optimizer)}",
        "augmentation": settings_text(workload.augmentation) if workload.augmentation else "none",
    }
    print()
    for name, fact in facts.items():
        print(f"{name:<14}{fact}")
