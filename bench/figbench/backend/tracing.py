"""Keeping a tracing framework from compiling inside a timed window."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class TraceGuard:
    def __init__(self) -> None:
        self._seen: set[int] = set()
        self._allowed = True

    @contextmanager
    def running(self, batch_sizes: Iterable[int]) -> Iterator[None]:
        """Within this, the step may be traced only if one of the sizes is new."""
        sizes = set(batch_sizes)
        self._allowed = not sizes <= self._seen
        yield
        self._seen |= sizes
        self._allowed = True

    def tracing(self) -> None:
        """Call this from the step's Python, which runs only while the step is being traced."""
        if not self._allowed:
            raise RuntimeError("the framework traced the step again, or is running it eagerly")
