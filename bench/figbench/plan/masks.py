"""The dropout mask, written once for NumPy and every framework."""

from typing import Any

MULTIPLIERS = (0x2C1B3C6D, 0x297A2D39, 0x7FEB352D, 0x735A2D97)
_LOW_31_BITS = 0x7FFFFFFF


def keep_mask(index: Any, key: Any, rate: float, xp: Any) -> Any:
    """Which elements a dropout layer keeps.

    `index` numbers a batch's elements in NHWC order and `key` is a pair, both non-negative int32.
    `xp` is the array namespace: numpy, torch, jax.numpy or keras.ops. Everything stays in the
    low 31 bits because the frameworks share neither an unsigned type nor a logical shift.
    """
    # With one key, nearby keys would give the same mask in another order.
    x = (((index ^ key[0]) * MULTIPLIERS[0]) & _LOW_31_BITS) ^ key[1]
    for multiplier in MULTIPLIERS[1:]:
        x = ((x ^ xp.bitwise_right_shift(x, 15)) * multiplier) & _LOW_31_BITS
    return x >= drop_below(rate)


def drop_below(rate: float) -> int:
    """A 31-bit hash under this drops its element."""
    return int(rate * 2**31)
