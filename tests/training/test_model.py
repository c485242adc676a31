"""Checkpoints, and what is done with them without a framework."""

import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import figbench
from figbench.errors import BadInput
from figbench.plan.state import initial_state
from figbench.training import checkpoint
from figbench.training.checkpoint import About, Checkpoint
from figbench.training.evaluation import Evaluation
from figbench.training.history import Epoch, History
from tests.support import specs
from tests.support.datasets import folders

CLASSES = ["$a$", "<b>", "\N{CJK UNIFIED IDEOGRAPH-732B}"]
PICTURES = np.random.default_rng(0).integers(0, 256, (5, 10, 12, 3), np.uint8)


@pytest.fixture
def saved(cli):
    workload = specs.every_layer()
    origin = {"backend": "jax", "data": "pets", "generated": False, "source_digest": ""}
    about = About(workload=workload, classes=CLASSES, epoch=1, steps_taken=0, **origin)
    made = Checkpoint(about, np.full((10, 12, 3), 7, np.float32), initial_state(workload, 0))
    Path("run").mkdir()
    made.save(Path("run/best.safetensors"))
    return made


def test_a_checkpoint_comes_back_whole(saved):
    read = checkpoint.read(Path("run"), with_slots=True)
    assert read.about == saved.about
    np.testing.assert_equal(
        (read.offset, read.state.params, read.state.slots),
        (saved.offset, saved.state.params, saved.state.slots),
    )


def rewritten(change_text=lambda text: text, **tensors):
    def write(path):
        with safe_open(path, "np") as file:
            text = change_text(file.metadata()["figbench"])
        save_file(load_file(path) | tensors, path, text and {"figbench": text})

    return write


def offset_in_eight_bits(path):
    rewritten(offset=np.zeros((10, 12, 3), np.uint8))(path)
    content = path.read_bytes()
    end = 8 + int.from_bytes(content[:8], "little")
    header = content[8:end].replace(b'"U8"', b'"F8_E4M3"')
    path.write_bytes(len(header).to_bytes(8, "little") + header + content[end:])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-9]), "truncated"),
        (lambda path: path.write_bytes(b""), "truncated"),
        (lambda path: path.unlink(), "has no best.safetensors"),
        (rewritten(lambda _: None), "not one that figbench wrote"),
        (rewritten(lambda text: text.replace(":1,", ":2,", 1)), "upgrade figbench"),
        (rewritten(lambda text: text.replace('"filters":5', '"filters":6')), "layer1.kernel"),
        (rewritten(offset=np.full((10, 12, 3), np.nan, np.float32)), "offset to be finite"),
        (offset_in_eight_bits, "offset to be finite float32"),
        (rewritten(lambda _: '{"a":' + "[" * 100_000), "damaged description"),
        (rewritten(lambda text: text.replace('taken":0', 'taken":-1')), "steps_taken"),
    ],
)
def test_a_bad_checkpoint_is_named(cli, saved, damage, message):
    damage(Path("run/best.safetensors"))
    cli("predict", "run", folders(PICTURES, range(5)), status=2)
    assert message in cli.err


def test_files_arrays_and_images_are_predicted_alike(saved):
    model, folder = figbench.load_model("run"), folders(PICTURES, [0] * 5)
    Path("set/0/broken.png").touch()
    given = (folder, PICTURES, PICTURES / 255, [*map(Image.fromarray, PICTURES)], [*PICTURES])
    first, *others = ([each.probabilities for each in model.predict(form)] for form in given)
    np.testing.assert_equal(others, [first] * 4)
    assert model.predict(PICTURES[0])[0].name == CLASSES[first[0].argmax()]
    np.testing.assert_allclose(model.scaled(PICTURES), (PICTURES - 7.0) / 255, rtol=1e-6)
    with pytest.raises(BadInput, match=r"broken\.png: empty"):
        model.predict("set/0/broken.png")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((), "was trained on pets; name the data"),
        (("--data", "set"), "has the classes 0, 1, 2, but the model has $a$"),
        (("--data", "right", "--split", "test"), "unknown split 'test'"),
        (("--data", "right", "--sample", "4"), "sample of 1 to 3"),
        (("--confusion", "matrix.gif"), "expected an .svg"),
    ],
)
def test_an_evaluation_that_would_mislead_is_refused(cli, saved, options, message):
    folders(PICTURES[:3], range(3))
    folders(PICTURES[:3], CLASSES, "right/{label}/{n}.png")
    cli("evaluate", "run", *options, status=2)
    assert message in cli.err


def texts(chart):
    chart.save("chart.svg")
    return re.findall(r">([^<]+)</text>", Path("chart.svg").read_text("utf-8"))


def test_an_evaluations_pictures_show_its_figures(cli):
    logits = np.array([[0, 9, 0], [0, 0, 1], [5, 0, 0], [0, 1, 0], [0, 1, 0]], float)
    found = Evaluation(logits, np.array([0, 0, 0, 1, 1]), PICTURES, CLASSES, "pets", "jax", [])
    assert repr(found) == "60.00% of 5 pets"
    assert found.interval == pytest.approx((0.1466, 0.9473), abs=1e-4)
    assert texts(found.mistakes())[:2] == ["$a$, taken for", "&lt;b&gt; (100%)"]
    assert [t for t in texts(found.confusion_matrix()) if t.isdigit()] == ["1", "1", "1", "2"]
    perfect = replace(found, labels=found.predicted)
    assert texts(perfect.mistakes()) == ["0 mistakes in 5 pets"]
    assert perfect.interval == pytest.approx((0.025 ** (1 / 5), 1))


def test_the_drawings(cli, saved):
    def drawn(*arguments):
        cli("draw", *arguments, "--out", "a.svg", "--force")
        return Path("a.svg").read_text("utf-8")

    epochs = [Epoch(1, 2, 0.5, 2, 0.4, 1), Epoch(2, 1, 0.9, 1, 0.6, 1)]
    History(settings={}, epochs=epochs).save(Path("run"))
    assert "Over-fitting score 0.3000, under-fitting score 0.2000" in drawn("curves", "run")
    assert "figtab3: 1,167,754 parameters" in drawn("model", "figtab3")
    assert "global_average_pool" in drawn("model", "run")
    picture = f"{folders(PICTURES[:1], [0])}/0/0.png"
    assert re.findall(r"layer \d[^<]*", drawn("features", "run", picture)) == [
        "layer 1 (conv), 10x6x5",
        "layer 5 (relu), 10x6x8",
    ]
    cli("draw", "features", "run", picture, "--layer", "9", status=2)
    assert figbench.diagram("cifar1")._repr_png_().startswith(b"\x89PNG")


def test_figtab_tiny_is_tiny_and_no_default(cli):
    assert figbench.load_workload("figtab-tiny").parameter_count < 5000
    assert "figtab-tiny" in cli("list")
    sets = figbench.load_data("figtab-tiny")
    (seen, _), (unseen, labels) = sets["train"], sets["validation"]
    assert np.bincount(labels).tolist() == [500] * 10
    assert not {*map(bytes, seen)} & {*map(bytes, unseen)}


def test_importing_figbench_imports_nothing_heavy():
    code = "import sys, figbench; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_manuals_example_runs(cli):
    """On a workload of figtab-tiny's layers, with fewer pictures."""
    pytest.importorskip("flax")
    manual = (Path(__file__).parents[2] / "docs" / "python.md").read_text("utf-8")
    code = re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1]
    few = cli("show", "figtab-tiny", "--toml").replace("50_000", "64").replace("5_000", "1000")
    Path("few.toml").write_text(few)
    code = code.replace('"figtab-tiny"', '"few.toml"') + "assert logits.shape == (8, 10)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "epoch 1/1: loss" in done.stdout
    assert Path("confusion.png").exists()
