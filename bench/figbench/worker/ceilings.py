"""Measuring the most that the device can move and multiply."""

import math
from collections.abc import Callable
from time import perf_counter
from typing import Any

from figbench.backend.interface import Operations, Platform
from figbench.portable import Array, Stream
from figbench.worker.messages import Probed

SECONDS = 0.3
ROUNDS = 8
COPY_BYTES = 256 * 2**20
"""Several times a card's largest cache."""
TRANSFER_BYTES = 64 * 2**20
MATRIX_SIDE = {"cpu": 2048, "cuda": 4096}
CALLS_A_ROUND = {"cpu": 1, "cuda": 8}
"""On a card, enough that waiting for the last is a small part of the time."""
PICTURES, KERNEL = (16, 34, 34, 128), (3, 3, 128, 128)


def measure_ceilings(operations: Operations, platform: Platform) -> Probed:
    operations.prepare()
    # Not constants, on which a card draws less power and so runs faster.
    stream = Stream("ceilings")

    def values(*shape: int) -> Array:
        return stream.centred(1, *shape)

    def sent(*shape: int) -> Any:
        return operations.send(operations.stage(values(*shape)))

    def best_rate(work: int, operation: Callable[..., Any], *arguments: Any) -> float:
        operations.wait(operation(*arguments))
        calls, times = CALLS_A_ROUND[platform], list[float]()
        while len(times) < ROUNDS or sum(times) < SECONDS:
            started = perf_counter()
            for _ in range(calls - 1):
                operation(*arguments)
            operations.wait(operation(*arguments))
            times.append(perf_counter() - started)
        return work * calls / min(times)

    held = sent(COPY_BYTES // 4)

    def negate() -> Any:
        nonlocal held
        held = operations.negate(held)
        return held

    # A negation, because frameworks skip a plain copy. Both the read and the write count.
    copy = best_rate(2 * COPY_BYTES, negate)
    held = None  # frees it for the products
    side = MATRIX_SIDE[platform]
    matrices = (operations.operand(sent(side, side)) for _ in range(2))
    matrix = best_rate(2 * side**3, lambda a, b: a @ b, *matrices)
    if platform == "cuda":
        staged = operations.stage(values(TRANSFER_BYTES // 4))
        return Probed(copy, matrix, best_rate(TRANSFER_BYTES, operations.send, staged))

    # On a CPU a framework's convolution can be twice as fast as its matrix product.
    count, height, width, _ = PICTURES
    flops = 2 * count * (height - 2) * (width - 2) * math.prod(KERNEL)
    operands = (operations.operand(sent(*shape)) for shape in (PICTURES, KERNEL))
    return Probed(copy, max(matrix, best_rate(flops, operations.convolve, *operands)), None)
