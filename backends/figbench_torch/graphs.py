"""Recording work as a CUDA graph, with branches that run side by side."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from contextlib import nullcontext

import torch


def capture(step: Callable[[], None], rewind: Callable[[], object]) -> Callable[[], None]:
    """Record `step` as one CUDA graph and return its replay. This takes a few real steps."""
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):  # compiling and autotuning cannot be captured
            rewind()
            step()
    torch.cuda.current_stream().wait_stream(side)
    torch.cuda.reset_peak_memory_stats()  # forget the autotuner's scratch
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=side):
        step()
    return graph.replay


class Lanes:
    """Side streams, which become branches of a captured graph. On a CPU, work runs at once."""

    def __init__(self, device: torch.device) -> None:
        self._on_card = device.type == "cuda"
        self._streams: defaultdict[Hashable, torch.cuda.Stream] = defaultdict(torch.cuda.Stream)
        self._pending: list[tuple[torch.cuda.Stream, object]] = []

    def run(self, lane: Hashable, work: Callable[..., object], *arguments: object) -> None:
        """After all that is queued on the current stream and on that lane."""
        stream = self._streams[lane] if self._on_card else None
        if stream is not None:
            stream.wait_stream(torch.cuda.current_stream())
            self._pending.append((stream, arguments))  # so that their memory is not used again
        with nullcontext() if stream is None else torch.cuda.stream(stream):
            work(*arguments)

    def join(self) -> None:
        for stream, _ in self._pending:
            torch.cuda.current_stream().wait_stream(stream)
        self._pending.clear()
