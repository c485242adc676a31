import numpy as np
import pytest

from figbench.plan.masks import keep_mask

COUNT = 2**20
SIGMA = COUNT**-0.5


def mask(key, rate=0.5, count=COUNT):
    return keep_mask(np.arange(count, dtype=np.int32), np.array(key, np.int32), rate, np)


def correlation(a, b):
    return abs(np.corrcoef(a, b)[0, 1])


def test_the_bits_are_pinned():
    assert np.packbits(mask((123456789, 987654321), count=64)).tobytes().hex() == "d2fe966743e96547"


@pytest.mark.parametrize("rate", [0, 0.2, 0.4, 0.5, 0.99])
@pytest.mark.parametrize("key", [(0, 0), (2**31 - 1, 12345)])
def test_the_kept_share(rate, key):
    assert mask(key, rate).mean() == pytest.approx(1 - rate, abs=2 * SIGMA)


@pytest.mark.parametrize("lag", [1, 2, 3, 32, 256, 512, 1024, 32768])
def test_neighbours_are_independent(lag):
    kept = mask((123456789, 987654321))
    assert correlation(kept[:-lag], kept[lag:]) < 4 * SIGMA


@pytest.mark.parametrize("bit", range(0, 31, 5))
def test_keys_one_bit_apart_give_independent_masks(bit):
    first, second = 123456789, 987654321
    kept = mask((first, second))
    assert correlation(kept, mask((first ^ 1 << bit, second))) < 4 * SIGMA
    assert correlation(kept, mask((first, second ^ 1 << bit))) < 4 * SIGMA
