"""`train` and `run --task inference`, through real workers."""

import csv
import json
import shutil
import signal
import time

import numpy as np
import pytest
from safetensors.numpy import load_file

from figbench.backend import registry
from figbench.machine.devices import choose_device
from tests.support.checking import Target, skip_unless_usable
from tests.support.datasets import folders, npz


def train(figbench, *options, name="small", out="run", **keywords):
    command = ("train", "--backend", "numpy", *figbench.workloads(name), "--out", out)
    return figbench(*command, *options, **keywords)


def history(figbench, folder="run"):
    return json.loads((figbench.folder / folder / "history.json").read_text())


def outcome(figbench, folder):
    figures = [epoch | {"seconds": None} for epoch in history(figbench, folder)["epochs"]]
    names = ("last.safetensors", "best.safetensors")
    return figures, [load_file(figbench.folder / folder / name) for name in names]


@pytest.fixture
def shades(figbench, monkeypatch):
    """Three classes that a few steps tell apart."""
    monkeypatch.chdir(figbench.folder)
    labels = np.arange(60) % 3
    noise = np.random.default_rng(0).integers(0, 50, (60, 10, 12, 3))
    pictures = (noise + 200 * np.eye(3)[labels][:, None, None]).astype(np.uint8)
    folders(pictures, np.array(["red", "green", "blue"])[labels], "shades/{label}/{n}.png")
    return pictures, labels


def test_training_learns_and_leaves_its_history_logs_and_checkpoints(figbench, shades):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    options = ("--data", "shades", "--epochs", "4", "--min-accuracy", "90%", "--max-gap", "0.5")
    out, err = train(figbench, *options)
    assert "6 pictures are held out" in err
    assert "54 pictures from shades" in err
    assert "validation accuracy 100.00% after 4 epochs" in out
    epochs = history(figbench)["epochs"]
    assert epochs[-1]["loss"] < epochs[0]["loss"] / 2
    first_perfect = next(epoch["epoch"] for epoch in epochs if epoch["accuracy"] == 1)
    kept = sorted(path.name for path in (figbench.folder / "run").glob("epoch-*"))
    assert kept[-1] == f"epoch-{first_perfect:03}.safetensors"

    logs = EventAccumulator("run/tensorboard").Reload()
    logged = [(each.step, each.value) for each in logs.Scalars("loss/validation")]
    assert logged == [(epoch["epoch"], pytest.approx(epoch["val_loss"])) for epoch in epochs]

    found = json.loads(figbench("evaluate", "run", "--data", "shades", "--json")[0])
    assert (found["count"], found["data"]) == (6, "held-out pictures from shades")
    assert found["loss"] == pytest.approx(min(epoch["val_loss"] for epoch in epochs))
    seen = figbench("evaluate", "run", "--data", "shades", "--split", "train")[0]
    assert "100.00% of 54 pictures from shades that it was trained on" in seen
    table = figbench("predict", "run", "shades/red/0.png", "shades/blue")[0].splitlines()[2:]
    assert [line.split()[1] for line in table] == ["red"] + ["blue"] * 20

    assert "--resume" in train(figbench, *options, status=2)[1]
    (figbench.folder / "run" / "notes.txt").touch()
    train(figbench, "--force", name="raises", status=3)
    assert history(figbench)["epochs"] == epochs
    assert "has had 4 epochs" in train(figbench, *options, "--epochs", "2", "--resume", status=2)[1]
    (figbench.folder / "run" / "last.safetensors").unlink()
    assert "is missing" in train(figbench, *options, "--resume", status=2)[1]
    train(figbench, "--epochs", "1", "--force")
    assert not [*(figbench.folder / "run").glob("epoch-*")]
    assert (figbench.folder / "run" / "notes.txt").exists()


@pytest.mark.card
@pytest.mark.parametrize("backend", registry.names())
def test_training_on_a_real_card_learns_and_evaluates_alike(figbench, shades, backend):
    skip_unless_usable(Target(backend, "cuda"))
    figbench.environment["CUDA_VISIBLE_DEVICES"] = choose_device("cuda:0").uuid
    where = ("--backend", backend, "--device", "cuda:0", "--data", "shades")
    figbench("train", *where, *figbench.workloads("small"), "--epochs", "4", "--out", "run")
    last = history(figbench)["epochs"][-1]
    found = json.loads(figbench("evaluate", "run/last.safetensors", *where, "--json")[0])
    assert found["accuracy"] == last["val_accuracy"] == 1
    # Another process may choose other kernels, which round to TF32 differently.
    assert found["loss"] == pytest.approx(last["val_loss"], rel=0.01)


def test_validation_data_is_what_the_history_scores(figbench, shades):
    pictures, labels = shades
    npz(pictures[:9], np.where(np.arange(9) < 3, labels[:9], 2 - labels[:9]))
    err = train(figbench, "--data", "shades", "--validation-data", "set.npz", "--epochs", "3")[1]
    assert "train has 9 pictures of validation too" in err
    last = history(figbench)["epochs"][-1]
    found = json.loads(
        figbench("evaluate", "run/last.safetensors", "--data", "set.npz", "--json")[0]
    )
    assert found["accuracy"] == last["val_accuracy"] == 7 / 9
    assert found["loss"] == pytest.approx(last["val_loss"])


def test_a_killed_training_resumes_to_the_same_outcome(figbench):
    options = ("--backend", "numpy", *figbench.workloads("stalls"), "--epochs", "4")
    process = figbench.start("train", *options, "--out", "killed")
    figbench.wait_for_hang(process)
    assert "in use" in figbench("train", *options, "--out", "killed", "--resume", status=2)[1]
    process.send_signal(signal.SIGKILL)
    process.communicate()
    assert len(history(figbench, "killed")["epochs"]) == 2
    (figbench.folder / "go on").touch()
    err = figbench("train", *options, "--out", "killed", "--resume", "--seed", "1", status=2)[1]
    assert "seed was 0 and is now 1" in err
    assert "Resuming after epoch" in figbench("train", *options, "--out", "killed", "--resume")[1]
    figbench("train", *options, "--out", "whole")
    np.testing.assert_equal(outcome(figbench, "killed"), outcome(figbench, "whole"))


def test_the_pause_file_draws_the_curves_and_the_stop_file_ends_it(figbench):
    (run := figbench.folder / "run").mkdir()
    (run / "pause").touch()
    options = ("--backend", "numpy", *figbench.workloads("small"), "--epochs", "3", "--out", "run")
    process = figbench.start("train", *options)
    while not (run / "curves.png").exists():
        assert process.poll() is None
        time.sleep(0.02)
    (run / "STOP.txt").touch()
    assert "The stop file ended it" in process.communicate()[0]
    assert (process.returncode, history(figbench)["ended"]) == (0, "stop")
    assert len(history(figbench)["epochs"]) == 1
    (run / "pause").unlink()
    figbench("train", *options, "--resume")
    assert len(history(figbench)["epochs"]) == 3


@pytest.mark.parametrize(
    ("name", "status", "cause"),
    [
        ("miscalculates", 4, "first step"),
        ("mispredicts", 4, "inference: the output is off"),
        ("diverges", 4, "not a finite number"),
        ("raises", 3, "no kernel"),
    ],
)
def test_a_faulty_backend_leaves_no_history(figbench, name, status, cause):
    assert cause in train(figbench, name=name, status=status)[1]
    assert not (figbench.folder / "run" / "history.json").exists()


def test_the_time_to_an_accuracy_is_reported_tabled_and_compared(figbench, shades):
    options = ("--data", "shades", "--target-accuracy", "100%", "--epochs", "9")
    assert "To 100%, over 2 seeds" in train(figbench, *options, "--seeds", "2", "--seed", "5")[0]
    shutil.copy("run/report.json", "two.json")
    err = train(figbench, *options, "--seeds", "2", "--seed", "6", "--resume", status=2)[1]
    assert "leave out the training in run/seed-5" in err
    train(figbench, *options, "--seeds", "3", "--seed", "5", "--resume")
    (result,) = figbench.report("run/report.json")["results"]
    times = []
    for seed, repeat in enumerate(result["repeats"], start=5):
        epochs = history(figbench, f"run/seed-{seed}")["epochs"]
        assert [epoch["val_accuracy"] == 1 for epoch in epochs] == [False] * (len(epochs) - 1) + [
            True
        ]
        assert repeat["attempt"]["seed"] == seed
        times.append(sum(epoch["seconds"] for epoch in epochs))
    assert result["seconds_to_goal"]["median"] == pytest.approx(sorted(times)[1])
    assert len({repeat["losses"][0] for repeat in result["repeats"]}) == 3

    figbench("validate", "run")
    (row,) = csv.DictReader(figbench("table", "run", "two.json", "--format", "csv")[0].splitlines())
    assert (row["metric"], row["purpose"], row["n"]) == (
        "seconds of training",
        "to 100% accuracy",
        "3",
    )
    process = figbench.start("compare", "run", "run")
    assert "NEW against BASE in seconds of training" in process.communicate()[0]
    figbench("site", "run", "--out", "site")
    assert "figbench train --backend numpy" in (figbench.folder / "site/index.html").read_text()


def test_a_target_that_is_missed_gives_no_time(figbench):
    out = train(figbench, "--target-accuracy", "0.999", "--seeds", "2", "--epochs", "1", status=5)[
        0
    ]
    assert "did not reach 99.9%" in out
    assert figbench.report("run/report.json")["results"][0]["seconds_to_goal"] is None
    assert "not reached" in figbench("table", "run", "--metric", "time-to-accuracy")[0]
    assert "not every seed" in figbench("compare", "run", "run", status=3)[0]


def test_a_card_gives_the_energy_to_an_accuracy(with_cards):
    """Of a workload whose one epoch is long enough for the counter."""
    (_, path) = with_cards.workloads("slow")
    text = (with_cards.folder / path).read_text().replace("train = 28", "train = 660")
    (with_cards.folder / path).write_text(text)
    options = ("--workload", path, "--precision", "fp32", "--target-accuracy", "1%", "--out", "run")
    assert " J, with scoring" in with_cards("train", "--backend", "numpy", *options)[0]
    (result,) = with_cards.report("run/report.json")["results"]
    assert result["joules_to_goal"]["median"] == result["repeats"][0]["attempt"]["joules"] > 0
    with_cards("validate", "run")


def test_a_model_trained_in_jax_predicts_alike_in_pytorch(figbench, shades):
    for framework in ("flax", "torch"):
        pytest.importorskip(framework)
    options = (*figbench.workloads("small"), "--data", "shades", "--epochs", "1", "--out", "run")
    figbench("train", "--backend", "jax", "--device", "cpu", *options)

    def probabilities(*backend):
        found = json.loads(figbench("predict", "run", "shades", "--json", *backend)[0])
        return [each["probabilities"] for each in found["predictions"]]

    in_numpy = probabilities()
    assert np.ptp(in_numpy) > 0.1
    np.testing.assert_allclose(probabilities("--backend", "torch"), in_numpy, atol=1e-5)


def test_inference_is_checked_timed_and_kept_apart_from_training(figbench):
    small = (*figbench.workloads("small"), "--epochs", "20")
    figbench("run", "--backend", "numpy", *small, "--repeats", "1", "--out", "training.json")
    good, wrong = figbench.run(
        *small, *figbench.workloads("mispredicts"), "--task", "inference", status=4
    )
    assert (good["task"], good["status"], good["roofline"]) == ("inference", "ok", None)
    assert good["repeats"][0]["slow_step_seconds"] > good["step_seconds"]["median"]
    assert good["images_per_second"]["median"] == pytest.approx(6 / good["step_seconds"]["median"])
    assert (wrong["status"], wrong["step_seconds"]) == ("wrong_result", None)
    assert "Inference on the CPU" in figbench.out
    assert "latency ms" in figbench.out

    figbench("validate", "r.json")
    table = figbench("table", "r.json", "training.json")[0]
    assert table.count("Seconds an epoch") == 2
    assert "standard size, inference" in table
    err = figbench("compare", "training.json", "r.json", "--only", "small", status=2)[1]
    assert "whole epochs of inference" in err
