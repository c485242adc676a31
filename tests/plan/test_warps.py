import numpy as np
import pytest

from figbench.plan.warps import FRACTION_BITS, draw_warps, source_pixels
from figbench.portable import Stream
from figbench.spec.workload import Augmentation
from tests.support.specs import EVERY_AUGMENTATION

HEIGHT, WIDTH = 40, 56


def sources(augmentation, count, height=HEIGHT, width=WIDTH):
    warps = draw_warps(augmentation, (height, width, 3), count, Stream("test"))
    return source_pixels(warps, np.arange(height, dtype="i4"), np.arange(width, dtype="i4"), np)


def test_no_augmentation_changes_nothing_and_a_flip_mirrors_half():
    plain = np.arange(HEIGHT * WIDTH).reshape(HEIGHT, WIDTH)
    assert (sources(Augmentation(), 3) == plain).all()
    flipped = sources(Augmentation(flip=True), 1000)
    mirrored = (flipped == plain[:, ::-1]).all(axis=(1, 2))
    assert (mirrored ^ (flipped == plain).all(axis=(1, 2))).all()
    assert mirrored.mean() == pytest.approx(0.5, abs=0.05)


def test_the_fixed_point_maps_follow_the_formula():
    count, size = 50, np.array([HEIGHT, WIDTH])
    stream = Stream("test")  # the same draws, in the same order
    turns = np.radians(stream.uniform(-40, 40, count))
    shifts, shears = stream.uniform(-0.2, 0.2, 2, count).T, stream.uniform(-0.2, 0.2, count)
    zooms, flips = stream.uniform(0.8, 1.2, 2, count).T, stream.below(2, count)
    centre, targets = size / 2 + 0.5, np.stack(np.mgrid[:HEIGHT, :WIDTH], axis=-1)
    actual = sources(Augmentation(**EVERY_AUGMENTATION), count)
    for got, turn, shift, s, zoom, flip in zip(
        actual, turns, shifts, shears, zooms, flips, strict=True
    ):
        rotation = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
        shear = np.array([[1, -np.sin(s)], [0, np.cos(s)]])
        source = centre + (shift * size + (targets - centre) @ (shear * zoom).T) @ rotation.T
        pixel = np.clip(np.floor(source + 0.5), 0, size - 1) @ [WIDTH, 1]
        undecided = (np.abs(source % 1 - 0.5) < size.sum() / 2**FRACTION_BITS).any(axis=-1)
        assert (((got[:, ::-1] if flip else got) == pixel) | undecided).all()


def test_the_widest_settings_stay_within_int32():
    widest = Augmentation(180, shift=0.999, shear_radians=0.999, zoom=0.999, flip=True)
    warps = draw_warps(widest, (1024, 1024, 1), 20_000, Stream("test")).astype(np.int64)
    assert (np.abs(warps) @ [1023, 1023, 1]).max() < 2**31
