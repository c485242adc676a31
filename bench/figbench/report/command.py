"""The `figbench run` or `train` command in a report, in which every option has a value."""

import shlex
from collections.abc import Mapping, Sequence
from itertools import pairwise

from figbench.errors import BadInput
from figbench.report.format import Report, Result


def join(options: Mapping[str, Sequence[object]], verb: str = "run") -> str:
    words = ["figbench", verb]
    for option, values in options.items():
        words += [w for value in values if value is not None for w in (f"--{option}", str(value))]
    return shlex.join(words)


def split(command: str) -> dict[str, list[str]]:
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise BadInput(f"a report's command cannot be read: {error}") from None
    options: dict[str, list[str]] = {}
    for word, value in pairwise(words):
        if (
            word.startswith("--")
            and word[2:].replace("-", "").isalpha()
            and not value.startswith("--")
        ):
            options.setdefault(word[2:], []).append(value)
    return options


def verb_of(command: str) -> str:
    return "train" if command.startswith("figbench train ") else "run"


def for_each_result(report: Report) -> list[str]:
    """The commands that measure each result alone."""
    if verb_of(report.command) == "train":
        return [report.command] * len(report.results)
    options = split(report.command)
    names = dict.fromkeys(workload.name for workload in report.workloads)
    sources = dict(zip(names, options.get("workload", ()), strict=False))

    def narrowed(result: Result) -> dict[str, Sequence[object]]:
        return {
            "preset": [],
            "backend": [result.backend],
            "workload": [sources.get(result.workload, result.workload)],
            "mode": [result.mode],
            "precision": [result.precision],
            "size": [result.size],
            "batch": [None if result.size else result.batch],
        }

    return [join({**options, **narrowed(result)}) for result in report.results]
