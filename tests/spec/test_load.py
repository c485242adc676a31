import pytest

from figbench.errors import BadInput
from figbench.spec.load import load, locate

SOURCE = locate("cifar2").read_text()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "mine.toml"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_copy_loads_however_it_is_saved(path, encoding, line_end):
    path.write_bytes(SOURCE.replace("\n", line_end).encode(encoding))
    assert load(str(path)) == load("cifar2")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "units = 512",
            "unit = 512",
            r"layer 8 \(dense\): unknown key 'unit'. Did you mean 'units'",
        ),
        (
            '"max_pool"',
            '"MaxPool"',
            "layer 6, type: unknown value 'MaxPool'. Did you mean 'max_pool'",
        ),
        ('"same"', '"full"', r"layer 1 \(conv\), padding: .* Expected one of: same, valid"),
        ("filters = 32, ", "", r"layer 1 \(conv\): expected the key `filters`"),
        ('type = "relu" ', "", "layer 2: expected the key `type`"),
        ('{ type = "relu" }', '"relu"', "layer 2: expected `table`, got `str`"),
        ("rate = 0.2", "rate = 1.2", r"layer 3 \(dropout\), rate: expected `float` < 1.0, got 1.2"),
        ("rate = 0.2", "rate = nan", r"layer 3 \(dropout\), rate: .* got nan"),
        ("kernel = 3", "kernel = [3, 0]", r"layer 1 \(conv\), kernel: expected `int` >= 1, got 0"),
        ("kernel = 3", "kernel = [3]", r"layer 1 \(conv\), kernel: expected `array` of length"),
        ("size = 2", "size = 40", r"layer 6 \(max_pool\): expected an input of at least 40x40"),
        ('{ type = "flatten" },', "", r"layer 7 \(dense\): expected a flat input, got 16x16x32"),
        ('"dropout", rate = 0.5', '"max_pool"', r"layer 10 \(max_pool\): expected a picture"),
        ("[optimizer]", "[Optimiser]", "unknown key 'Optimiser'. Did you mean 'optimizer'"),
        ('"sgd"', '"adam"', "optimizer: unknown key 'momentum'"),
        ('"sgd"', '"SGD"', "optimizer.type: unknown value 'SGD'. Did you mean 'sgd'"),
        ("flip =", "flips =", "augmentation: unknown key 'flips'. Did you mean 'flip'"),
        ('"textures"', '"figtab"', "data.generator: 'figtab' expects 10 classes and a square"),
        ("format = 1", "format = 2", "format: expected 1, got 2; a newer figbench"),
        ('"cifar2"', '"../up"', "name: expected up to 64 letters"),
        ("batch = 32", "batch = 32 32", "not valid TOML: .*line 4"),
        ("units = 512", "units = 512_000", "expected at most 500,000,000 parameters"),
        ("batch = 32", "batch = 50_001", "expected at most 50,000 pictures a batch"),
        ("[32, 32, 3]", "[320, 320, 3]", "expected at most 8,589,934,592 bytes"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_place(path, old, new, message):
    assert old in SOURCE
    path.write_text(SOURCE.replace(old, new, 1))
    with pytest.raises(BadInput, match=f"mine.toml: {message}"):
        load(str(path))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (SOURCE.encode("utf-16"), "expected UTF-8"),
        (b'"x - at `$.y" = 1', "unknown field"),
        ('"x - at `$.\N{SUPERSCRIPT TWO}" = 1'.encode(), "unknown field"),
        (b"format = " + b"9" * 5000, "not valid TOML"),
        (b"format = 0x" + b"f" * 5000, "at most 64 bits"),
        (b"a." * 600 + b"a = 1", "at most 500 dots"),
        (b"a." * 20 + b"a = 1", "at most 16 deep"),
        (rb'description = "\u0000"', "without a null"),
        (b"", "expected the key `name`"),
        (b"a = " + b"[" * 5000, "not valid TOML"),
        (b"#" * 200_000, "at most 100,000 bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_workload_is_refused(path, content, message):
    path.write_bytes(content)
    with pytest.raises(BadInput, match=message):
        load(str(path))


def test_unknown_names_suggest_the_nearest():
    with pytest.raises(BadInput, match="Did you mean 'catsdogs1'"):
        load("CatDogs1")
    with pytest.raises(BadInput, match=r"missing\.toml: no such workload file"):
        load("missing.toml")


def test_another_batch_is_held_to_the_same_limits():
    assert load("cifar1", batch=7).steps_per_epoch == 7143
    with pytest.raises(BadInput, match=r"catsdogs1 at batch 2001: expected at most 2,000"):
        load("catsdogs1", batch=2001)
