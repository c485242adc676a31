"""A step as a list of kernel launches, and the streams on which they run."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import torch
from triton import cdiv

from figbench_torch.graphs import Lanes, capture
from figbench_triton.forms import Tile


@dataclass(frozen=True)
class Launch:
    kernel: Any
    grid: tuple[int, ...]
    arguments: tuple[Any, ...]
    """All but the last, which is the tile."""
    tile: Tile

    def __call__(self, compile_only: bool = False) -> Any:
        tile = self.tile
        options = {"num_warps": tile.warps, "num_stages": tile.stages, "launch_pdl": tile.chained}
        return self.kernel.run(
            *self.arguments, tile, grid=self.grid, warmup=compile_only, **options
        )

    @property
    def signature(self) -> tuple[Any, ...]:
        """What decides the work, which addresses do not."""
        return self.kernel.cache_key, *filter(_is_form, self.arguments)

    def chained(self) -> "Launch":
        return replace(self, tile=replace(self.tile, chained=True))


def _is_form(argument: Any) -> bool:
    return not isinstance(argument, torch.Tensor | tuple)


def over_tiles(kernel: Any, rows: int, columns: int, tile: Tile, *arguments: Any) -> Launch:
    grid = cdiv(rows, tile.rows), cdiv(columns, tile.columns), tile.parts
    return Launch(kernel, grid, arguments, tile)


def over_columns(kernel: Any, columns: int, tile: Tile, *arguments: Any) -> Launch:
    return Launch(kernel, (cdiv(columns, tile.columns), tile.parts), arguments, tile)


@dataclass(frozen=True)
class Aside:
    """Launches that need what came before them, but that nothing later in the step needs."""

    launches: list[Launch]

    def __call__(self) -> None:
        for launch in self.launches:
            launch()

    def chained(self) -> "Aside":
        return Aside([launch.chained() for launch in self.launches])


def chains_launches(device: torch.device) -> bool:
    return device.type == "cuda" and torch.cuda.get_device_capability() >= (9, 0)


class Program:
    """Each aside has a stream of its own, which becomes a branch of the captured graph."""

    def __init__(self, parts: list[Launch | Aside], device: torch.device) -> None:
        self._on_card = device.type == "cuda"
        self._chained = chains_launches(device)
        self._parts = [
            part.chained() if self._chained else part
            for part in parts
            if isinstance(part, Launch) or part.launches
        ]
        self._lanes = Lanes(device)

    @property
    def launches(self) -> list[Launch]:
        return [launch for part in self._parts for launch in _launches(part)]

    @property
    def choices(self) -> tuple[str, ...]:
        on_card = ("timed-tiles", "cuda-graph") if self._on_card else ()
        chained = ("chained-launches",) if self._chained else ()
        return f"{len(self.launches)}-kernels", *on_card, *chained

    def replayer(self, rewind: Callable[[], object] = lambda: None) -> Callable[[], None]:
        """On a card, the replay of one graph. Capturing it runs the program a few times."""
        return capture(self, rewind) if self._on_card else self

    def __call__(self) -> None:
        for lane, part in enumerate(self._parts):
            if isinstance(part, Aside):
                self._lanes.run(lane, part)
            else:
                part()
        self._lanes.join()


def _launches(part: Launch | Aside) -> list[Launch]:
    return part.launches if isinstance(part, Aside) else [part]
