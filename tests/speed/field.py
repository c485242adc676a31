"""The contenders for one workload, each in a process of its own."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace

from tests.speed import contender
from tests.support.checking import framework_process

FIGBENCH = "figbench"


def _own(backend, *styles):
    return [(backend, style) for style in styles]


RIVALS = {
    "cpu": {
        "torch": _own("torch", "loader", "resident", "compiled"),
        "jax": _own("jax", "jit"),  # XLA's convolutions are many times slower inside a scan
        "keras": _own("keras", "fit", "fit-32"),
        "keras-jax": _own("keras-jax", "fit"),
    },
    "cuda": {
        "torch": _own("torch", "loader", "compiled", "graph"),
        "jax": _own("jax", "jit", "scan"),
        "keras": _own("keras", "fit", "fit-32"),
        "keras-jax": _own("keras-jax", "fit", "fit-32"),
        "triton": [*_own("torch", "loader", "graph"), ("jax", "scan"), ("keras-jax", "fit-32")],
    },
}
"""For each backend, its rivals' backends and styles. A tutorial's loop comes first."""


class Field:
    """Contenders compile together, and stay for the next race if it has the same ones."""

    def __init__(self):
        self._processes, self._entered, self._calls = ExitStack(), None, {}

    def lineup(self, target, workload, together):
        """A way to call the process of each of `target`'s rivals, and then its own."""
        if self._entered != (workload, together):
            self.close()
            self._start(workload, together)
            self._entered = workload, together
        return {style: self._calls[name, style] for name, style in _contenders(target)}

    def close(self):
        self._processes.close()
        self._entered, self._calls = None, {}

    def _start(self, workload, targets):
        entries = {}
        for target in targets:
            for name, style in _contenders(target):
                entries[name, style] = _entry(replace(target, backend=name), style, workload)
        for key, (target, *_) in entries.items():
            self._calls[key] = self._processes.enter_context(framework_process(target))
        with ThreadPoolExecutor(len(entries)) as pool:
            list(
                pool.map(lambda key: self._calls[key](contender.start, *entries[key][1:]), entries)
            )


def _contenders(target):
    rivals = RIVALS[target.platform][target.backend]
    return [
        *(
            rival
            for rival in rivals
            if not replace(target, backend=rival[0]).launcher.why_unsupported
        ),
        (target.backend, FIGBENCH),
    ]


def _entry(target, style, workload):
    """Whose environment the process gets, what makes its loop, and with what."""
    if style == FIGBENCH:
        return target, f"{contender.__name__}:Figbench", target, workload
    loop = f"tests.speed.{target.backend.partition('-')[0]}_loops:Loop"
    # Stock mode's environment leaves the allocator as ordinary code finds it.
    return replace(target, mode="stock"), loop, style, workload, target.platform, target.precision
