"""Choosing among tiles by timing them on the card, once."""

import hashlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch
import triton
from triton.runtime.cache import get_cache_manager
from triton.testing import do_bench_cudagraph

from figbench_triton.forms import Tile
from figbench_triton.launches import Launch

MILLISECONDS_A_ROUND = 1


def fastest(tiles: list[Tile], launches_for: Callable[[Tile], list[Launch]]) -> list[Launch]:
    """The launches really run, so call this under the device, before any state is loaded."""
    tiles = list(dict.fromkeys(tiles))
    return launches_for(choose(tiles, launches_for))


def choose(tiles: list[Tile], launches_for: Callable[[Tile], list[Launch]]) -> Tile:
    if len(tiles) == 1 or torch.get_default_device().type != "cuda":
        return tiles[0]
    # Kept beside the compiled kernels, so that later runs on such a card time the same ones.
    work = [launch.signature for launch in launches_for(tiles[0])]
    key = repr((torch.cuda.get_device_name(), triton.__version__, work, tiles))
    cache = get_cache_manager(hashlib.sha256(key.encode()).hexdigest())
    if kept := cache.get_file("fastest"):
        return tiles[int(Path(kept).read_text())]
    candidates = [launches_for(tile) for tile in tiles]
    with ThreadPoolExecutor() as pool, triton.AsyncCompileMode(pool):
        for launches in candidates:
            for launch in launches:
                launch(compile_only=True)
    times = [_milliseconds(launches) for launches in candidates]
    best = times.index(min(times))
    cache.put(str(best), "fastest")
    return tiles[best]


def _milliseconds(launches: list[Launch]) -> float:
    torch.cuda.synchronize()  # the timer has a stream of its own
    try:
        return float(
            do_bench_cudagraph(
                lambda: [launch() for launch in launches], MILLISECONDS_A_ROUND, return_mode="min"
            )
        )
    except triton.OutOfResources:  # only the first tile is sure to fit every card
        return float("inf")
