import os
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from figbench.sources import decoding, source
from figbench.sources.frame import Frame
from tests.support.datasets import folders, npz, read

FRAME = (32, 32, 3)


def test_a_second_reading_decodes_nothing(cli, sample):
    read(folders(*sample), *FRAME)
    with mock.patch.object(source, "recognise", side_effect=AssertionError):
        np.testing.assert_equal(read("set", *FRAME), sample)
        cli("data", "inspect", "set", "--workload", "cifar1")


def test_a_change_is_noticed_even_with_the_same_size_and_time(cli, sample, cache):
    pictures, labels = sample
    read(folders(*sample, format="BMP"), *FRAME)
    before = Path("set/0/0.png").stat()
    folders(~pictures[:1], [0], format="BMP")
    os.utime("set/0/0.png", ns=(before.st_atime_ns, before.st_mtime_ns))
    np.testing.assert_equal(read("set", *FRAME)[0][0], ~pictures[0])
    Path("set/0/0.png").rename("set/9/99.png")
    assert read("set", *FRAME)[1].tolist() == [*labels[1:], 9]
    assert len([*cache.glob("*.bin")]) == 1


def test_any_damage_is_decoded_again(cli, sample, cache):
    read(npz(*sample), *FRAME)
    (path,) = cache.glob("*.bin")
    whole = path.read_bytes()
    for at in (0, 40_000, *range(sample[0].size, len(whole), 97)):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        np.testing.assert_equal(read("set.npz", *FRAME), sample)
    path.write_bytes(whole[:50_000])
    np.testing.assert_equal(read("set.npz", *FRAME), sample)


def test_a_run_keeps_its_pictures_whatever_happens_to_the_source_and_the_cache(cli, sample, cache):
    with source.Source(Path(npz(*sample))) as opened:
        stored = opened.read("train", Frame(*FRAME)).stored
    read(npz(~sample[0], sample[1]), *FRAME)
    next(cache.glob("*.bin")).unlink()
    np.testing.assert_equal(stored.read(), sample)


@pytest.mark.parametrize(
    ("fault", "status", "message"),
    [
        (OSError(28, "No space left on device"), 3, "No space left on device. Set FIGBENCH_CACHE"),
        (lambda *_: os._exit(1), 2, "a decoder crashed"),
    ],
)
def test_a_failure_while_decoding_leaves_nothing(cli, sample, cache, fault, status, message):
    with mock.patch.object(decoding, "write_piece", side_effect=fault):
        cli("data", "inspect", npz(*sample), "--workload", "cifar1", status=status)
    assert message in cli.err
    assert {path.suffix for path in cache.iterdir()} <= {".lock"}
