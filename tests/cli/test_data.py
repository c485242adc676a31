"""Runs on a user's pictures."""

import json

import h5py
import numpy as np
import pytest

from tests.support.datasets import folders, npz


@pytest.fixture
def photos(figbench, monkeypatch):
    monkeypatch.chdir(figbench.folder)
    pictures = np.random.default_rng(0).integers(0, 256, (15, 10, 12, 3), np.uint8)
    folders(pictures, np.arange(15) // 5, "home/alice/photos/{label}/{n}.png")
    (figbench.folder / "home/alice/photos/0/broken.jpg").touch()
    return pictures


def test_the_report_and_its_tables_say_which_data_it_was(figbench, photos):
    small = (*figbench.workloads("small"), "--epochs", "1")
    figbench("run", "--backend", "numpy", *small, "--repeats", "1", "--out", "generated.json")
    results = figbench.run(
        *small, "--data", "home/alice/photos", "--mode", "tuned", "--mode", "stock"
    )
    assert "0/broken.jpg: empty" in figbench.err
    said = "15 pictures from photos (picture files, 1 skipped)"
    assert said in figbench.out
    inspected = json.loads(figbench("data", "inspect", "home/alice/photos", "--json")[0])
    for result in results:
        assert (result["status"], result["steps_per_epoch"]) == ("ok", 3)
        assert result["data"]["generated"] is False
        assert result["digests"]["data"] == inspected["splits"]["train"]["digest"]

    figbench("validate", "r.json")
    table = figbench("table", "r.json", "generated.json")[0]
    assert f"small (data {results[0]['digests']['data'][:8]}): training only, on {said}" in table
    assert "on 28 generated pictures" in table
    assert "data" in "".join(figbench("compare", "generated.json", "r.json", status=2))
    figbench("anonymize", "r.json", "--out", "public.json")
    assert "alice" not in (figbench.folder / "public.json").read_text()


def test_the_backend_trains_on_those_very_pictures(figbench, photos):
    pytest.importorskip("flax")
    path = figbench.folder / figbench.workloads("small")[1]
    path.write_text(path.read_text().replace("augmentation.shift = 0.2", ""))
    options = ("--workload", path.name, "--data", "home", "--steps", "3", "--out", "t.h5")
    figbench("trace", "--backend", "jax", *options)
    with h5py.File("t.h5") as trace:
        steps = [trace[f"steps/{k}"] for k in range(3)]
        x, y = (np.concatenate([step[name] for step in steps]) for name in "xy")
    seen = {
        each.tobytes(): label for each, label in zip(np.rint(x * 255).astype("u1"), y, strict=True)
    }
    assert seen == {each.tobytes(): n // 5 for n, each in enumerate(photos)}


def test_a_run_is_not_resumed_on_changed_data(figbench, photos):
    options = (*figbench.workloads("small"), "--epochs", "1", "--data", "set.npz")
    npz(photos, np.arange(15) % 3)
    figbench.run(*options)
    npz(~photos, np.arange(15) % 3)
    figbench.run(*options, "--resume", status=2)
    assert "small data was" in figbench.err


def test_what_cannot_work_is_refused_before_any_decoding(with_cards, photos):
    def refused(*options, status):
        err = with_cards("run", "--backend", "numpy", *options, status=status)[1]
        assert "Reading" not in err
        assert not (with_cards.folder / "figbench-results").exists()
        return err

    assert "has 3 classes (0, 1, 2), and figtab1 has 10" in refused("--data", "home", status=2)
    few = refused(*with_cards.small, "--batch", "20", "--data", "home", status=2)
    assert "16 training pictures, fewer than small's batch of 20" in few
    many = npz(np.zeros((40_000, 1, 1), np.uint8), np.arange(40_000) % 2)
    large = refused("--workload", "catsdogs1", "--data", many, "--device", "cuda:1", status=3)
    assert "40,000 pictures of 150x150x3 take 2.5 GiB" in large
    assert "Fake GTX 950 has 2.0 GiB" in large
