from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest

from figbench.data import dataset
from figbench.data.dataset import training_set
from figbench.spec.load import load
from tests.support import specs
from tests.support.checking import Target


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FIGBENCH_CACHE", str(tmp_path))
    return tmp_path / "data"


@pytest.mark.parametrize(
    ("name", "pinned"),
    [
        ("figtab3", "1d2ffdb5be032684"),
        ("cifar2", "151bf5e1cb5ee4ee"),
        ("catsdogs1", "d03b7aee93d4e1be"),
    ],
)
def test_the_bytes_are_pinned(cache, name, pinned):
    """A change here needs a new GENERATOR_REVISION, and ends comparison with older reports."""
    workload = load(name)
    data = training_set(workload)
    assert data.pictures.shape == (workload.data.train, *workload.input.shape)
    assert np.ptp(np.bincount(data.labels, minlength=workload.classes)) == 0
    assert data.digest[:16] == pinned


def test_the_offset_is_the_mean_picture_only_where_asked():
    data = training_set(specs.on_the_kink("relu"))
    np.testing.assert_array_equal(data.offset, data.pictures.mean(axis=0).astype(np.float32))
    assert not training_set(specs.pool_ties()).offset.any()


def test_concurrent_runs_generate_once(cache):
    workload = specs.shortened("catsdogs1")
    with (
        mock.patch.object(dataset, "generate", wraps=dataset.generate) as generate,
        ThreadPoolExecutor(4) as pool,
    ):
        digests = set(pool.map(lambda _: training_set(workload).digest, range(4)))
    assert (generate.call_count, len(digests)) == (1, 1)


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: content[:5000] + bytes([content[5000] ^ 1]) + content[5001:],
    ],
    ids=["empty", "truncated", "one bit"],
)
def test_a_damaged_cache_is_made_again(cache, damage):
    workload = specs.every_layer()
    expected = training_set(workload).digest
    (path,) = cache.glob("*.npz")
    path.write_bytes(damage(path.read_bytes()))
    assert training_set(workload).digest == expected


def test_textures_are_learnable():
    layers = [
        specs.layer("conv", filters=8, kernel=5),
        specs.layer("relu"),
        specs.layer("max_pool", size=6),
        specs.layer("flatten"),
        specs.layer("dense", units=4),
    ]
    optimizer = {"type": "adam", "rate": 0.01}
    workload = specs.make(layers, (16, 16, 1), optimizer, data={"train": 12_000}, batch=30)
    plan, _ = specs.plan_and_data(workload)
    trainer = Target().open(workload)
    trainer.load(plan.initial_state())
    trainer.run(plan.epoch(0).select(slice(350)), lambda: None)
    loss_on_unseen = trainer.run(plan.epoch(0).select(slice(350, None)), lambda: None)
    assert loss_on_unseen < 0.5 * np.log(4)


def test_any_damaged_byte_of_the_archives_headers_is_survived(cache):
    workload = specs.every_layer()
    expected = training_set(workload).digest
    (path,) = cache.glob("*.npz")
    whole = path.read_bytes()
    for position in [*range(0, 200, 2), *range(len(whole) - 150, len(whole), 2)]:
        path.write_bytes(whole[:position] + b"\x63" + whole[position + 1 :])
        assert training_set(workload).digest == expected


def test_pictures_come_without_a_cache_too(cache):
    cache.write_text("in the folder's way")
    workload = specs.every_layer()
    np.testing.assert_equal(training_set(workload).pictures, dataset.generate(workload)[0])
