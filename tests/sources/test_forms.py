"""Every container gives the pixels and labels that were put into it."""

import gzip
import pickle
import shutil
import tarfile
import zipfile
from collections import OrderedDict
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import pytest

from tests.support import datasets
from tests.support.datasets import binary, folders, hdf5, npz, pickled, place, read


def packed(write, kind):
    def pack(*sample):
        return shutil.make_archive("download", kind, base_dir=write(*sample))

    return pack


def gzipped(*sample):
    Path("set.h5.gz").write_bytes(gzip.compress(Path(hdf5(*sample)).read_bytes()))
    return "set.h5.gz"


def in_batches(write, suffix):
    def each(pictures, labels):
        for n in range(10):  # so that 10 would sort before 2
            part = slice(2 * n, 2 * n + 2)
            write(pictures[part], labels[part], f"set/cifar/data_batch_{n + 1}{suffix}")
        place("set/cifar/batches.meta").write_bytes(pickle.dumps({"label_names": []}))
        place("set/cifar/readme.html").write_text("<html>")
        return "set"

    return each


def resaved(change, pictures, labels):
    Path("subset").write_bytes(pickle.dumps(OrderedDict(data=change(pictures), labels=labels), 5))
    return "subset"


def zipped_by_class(*sample):
    for folder in Path(folders(*sample)).iterdir():
        shutil.make_archive(f"zips/{folder.name}", "zip", folder)
    return "zips"


FORMS = {
    "class folders": folders,
    "class folders in a split": partial(folders, pattern="set/Train/{label}/{n}.png"),
    "Kaggle's names": partial(folders, pattern="set/train/c{label}.{n}.jpg"),
    "no suffixes": partial(folders, pattern="set/{label}/{n}"),
    "npz": npz,
    "npz, misnamed": partial(npz, name="set.h5"),
    "npz, labels in a column": lambda x, y: npz(x, y[:, None].astype(np.uint8)),
    "npz, one-hot": lambda x, y: npz(x, np.eye(10)[y]),
    "npz, from 0 to 1": lambda x, y: npz((x / 255).astype(np.float32), y.astype(float)),
    "npz, a little over 1": lambda x, y: npz(x / 254.9999, y),
    "npz, wide integers": lambda x, y: npz(x.astype(">i4"), y),
    "npz, channels first": lambda x, y: npz(x.transpose(0, 3, 1, 2), y),
    "hdf5": hdf5,
    "hdf5, misnamed": partial(hdf5, name="set.jpg"),
    "hdf5 from 1, overstated": partial(hdf5, first=1, num_images=99, features=range(10), tab_1=0),
    "hdf5, other types": lambda x, y: hdf5(x.astype(np.int16), y.astype(">u2")[:, None]),
    "hdf5, zipped": packed(hdf5, "zip"),
    "hdf5, gzipped": gzipped,
    "binary": in_batches(binary, ".bin"),
    "binary, renamed": partial(binary, name="mine"),
    "binary, tar.gz": packed(in_batches(binary, ".bin"), "gztar"),
    "pickles": in_batches(pickled, ""),
    "pickles of Python 2, tar.xz": packed(datasets.pickled_by_python_2, "xztar"),
    **{f"pickle {n}": partial(pickled, name="subset.pkl", protocol=n) for n in range(6)},
    "pickle of rows": partial(resaved, lambda x: [*datasets.planes(x)]),
    "pickle of lists": partial(resaved, lambda x: datasets.planes(x).tolist()),
    "pickle of turned axes": partial(
        resaved, lambda x: x.transpose(0, 3, 1, 2).copy().transpose(0, 2, 3, 1)
    ),
    "a zip for each class": zipped_by_class,
    "folders, zip": packed(folders, "zip"),
    "folders, tar": packed(folders, "tar"),
    "folders, tar.bz2 in a zip": packed(lambda *s: Path(packed(folders, "bztar")(*s)).name, "zip"),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_container_makes_no_difference(inspect, sample, form, cache):
    path = FORMS[form](*sample)
    np.testing.assert_equal(read(path, 32, 32, 3), sample)
    found = inspect(path)
    assert found["splits"] == inspect(npz(*sample, name="plain.npz"))["splits"]
    assert found["splits"]["train"]["class_counts"] == [2] * 10
    assert (found["skipped"], found["notes"]) == ([], [])
    assert not [*cache.glob("unpacked*")]


def test_the_digest_covers_pixels_labels_and_shape(inspect, sample):
    pictures, labels = sample
    touched = pictures.copy()
    touched[-1, -1, -1, -1] ^= 1
    sets = [sample, (touched, labels), (pictures, labels[::-1])]
    sets.append((pictures.reshape(20, 16, 64, 3), labels))
    digests = [inspect(npz(*each))["splits"]["train"]["digest"] for each in sets]
    assert len({*digests}) == 4
    assert digests[0][:16] == "d14d4cda02c9f4d3"


@pytest.mark.parametrize(
    ("write", "train", "held_out"),
    [
        (folders, "set/train/{label}/{n}.png", "set/VAL/{label}/{n}.png"),
        (folders, "set/small_train/{label}/{n}.png", "set/small_validation/{label}/{n}.png"),
        (folders, "set/a/train/train/c{label}.{n}.png", "set/a/test/c{label}.{n}.png"),
        (folders, "set/TrainData/{label}/{n}.png", "set/testset/{label}/{n}.png"),
        (hdf5, "set/train.h5", "set/test.h5"),
        (binary, "set/data_batch_1.bin", "set/test_batch.bin"),
        (pickled, "set/data_batch_1", "set/test_batch"),
    ],
)
def test_splits_are_found_by_their_names(cli, sample, write, train, held_out):
    few = tuple(array[5:8] for array in sample)
    write(*sample, train)
    write(*few, held_out)
    np.testing.assert_equal(read("set", 32, 32, 3), sample)
    np.testing.assert_equal(read("set", 32, 32, 3, split="validation"), few)
    assert "train has 3 pictures of validation too" in cli("data", "inspect", "set")


def test_validation_data_may_be_in_another_form(inspect, refusal, sample):
    pictures, labels = sample
    whole = inspect(npz(*sample, x_test=~pictures[:4], y_test=labels[:4]))["splits"]
    assert whole["validation"]["class_counts"] == [2, 2] + [0] * 8
    apart = inspect(folders(*sample), "--validation-data", hdf5(~pictures[:4], labels[:4]))
    assert apart["splits"] == whole == inspect("set", "--validation-data", "set.npz")["splits"]
    other = folders(pictures[:2], ["cat", "dog"], "pets/{label}/{n}.png")
    assert "pets has the classes cat, dog, but set has 0, 1" in refusal(
        "set", "--validation-data", other
    )


def test_a_class_may_be_called_train(inspect, sample):
    found = inspect(folders(sample[0][:3], ["Train", "car", "bus"]))
    assert (found["classes"], [*found["splits"]]) == (["bus", "car", "train"], ["train"])


def test_kaggles_unlabelled_test_set_is_left_out_and_named(inspect, sample):
    folders(sample[0][:4], ["cat", "dog"] * 2, "set/train/{label}.{n}.jpg")
    folders(sample[0][:2], [0, 0], "set/test1/{n}.jpg")
    for name in ("train", "test1"):
        shutil.make_archive(f"inner/{name}", "zip", "set", name)
    for path in ("set", shutil.make_archive("dogs-vs-cats", "zip", "inner")):
        found = inspect(path)
        assert (found["classes"], [*found["splits"]]) == (["cat", "dog"], ["train"])
        assert "Left out 2 pictures of no known class" in found["notes"][0]


def test_an_archive_beside_its_unpacked_files_is_not_counted_again(inspect, sample):
    shutil.move(shutil.make_archive("cifar-10-python", "gztar", pickled(*sample)), "set")
    assert inspect("set")["splits"]["train"]["count"] == 20


@pytest.mark.parametrize(("write", "suffix"), [(hdf5, ".h5"), (folders, "/{label}/{n}.png")])
def test_a_split_that_is_still_packed_is_opened(cli, sample, write, suffix):
    write(*sample, f"packed/train{suffix}")
    shutil.make_archive("set/train", "zip", "packed")
    write(~sample[0], sample[1], f"set/test{suffix}")
    np.testing.assert_equal(read("set", 32, 32, 3), sample)


def test_what_is_not_read_is_named(inspect, sample):
    binary(*sample, "set/data_batch_1.bin")
    binary(*sample, "set/data_batch_3.bin")
    hdf5([], [], "set/model.h5", weights=1)
    Path("set/train_history.pkl").write_bytes(pickle.dumps({"loss": [1.0]}))
    Path("set/more").symlink_to("nowhere")
    assert inspect("set")["notes"] == [
        "There is no data_batch_2.",
        "Did not read model.h5, more, train_history.pkl",
    ]
    assert "no y_test" in inspect(npz(*sample, x_test=sample[0]))["notes"][0]
    folders(*sample, "pets/PetImages/{label}/{n}.png")
    folders(sample[0][:1], ["figures"], "pets/{label}/{n}.png")
    assert "The folders inside petimages" in inspect("pets")["notes"][0]


def test_one_dark_picture_does_not_change_a_files_scale(cli, sample):
    pictures, labels = sample[0].copy(), sample[1]
    pictures[3] = 1
    np.testing.assert_equal(read(hdf5(pictures.astype(float), labels), 32, 32, 3)[0], pictures)


def test_what_is_ambiguous_is_refused(refusal, sample):
    binary(*sample, "both/bin/data_batch_1.bin")
    pickled(*sample, "both/py/data_batch_1")
    assert "could be meant: bin/data_batch_1.bin, py/data_batch_1" in refusal("both")
    hdf5(*sample, "files/a.h5")
    hdf5(*sample, "files/b.h5")
    assert "could be meant: a.h5, b.h5" in refusal("files")
    assert "which class" in refusal(folders(*sample, "flat/IMG_{n}.png"))
    folders(*sample, "set/train/{label}/{n}.png")
    folders(*sample, "set/test/x{label}/{n}.png")
    assert "test has classes that train lacks: x0" in refusal("set")


@pytest.mark.parametrize("form", [name for name in FORMS if "," in name or name[-1].isdigit()])
def test_a_truncated_file_is_an_error_that_names_it(refusal, sample, form):
    path = Path(FORMS[form](*sample))
    whole = path.read_bytes()
    for length in (len(whole) // 2 // 512 * 512, len(whole) // 3 + 1):
        path.write_bytes(whole[:length])
        message = refusal(path)
        assert path.name in message
        assert "truncated or damaged" in message


def test_a_tar_cut_between_members_is_an_error(refusal, sample):
    path = Path(packed(folders, "tar")(*sample))
    with tarfile.open(path) as archive:
        last = archive.getmembers()[-1].offset
    path.write_bytes(path.read_bytes()[:last])
    assert "stops before its end" in refusal(path)


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda x, y: binary(x, y + 1), "picture 18 is 10, which is out of range"),
        (lambda x, y: pickled(x, y - 1), "picture 0 is -1, which is out of range"),
        (lambda x, y: hdf5(x, y, num_classes=9), "img_18 is 9, which is out of range"),
        (lambda x, y: hdf5(x, y << 40), "img_2 is 1.09951e+12, which is out of range"),
        (lambda x, y: hdf5(x, ["cat"] * 20), "label of img_0 to be one number"),
        (lambda x, y: hdf5(x, np.eye(10)[y]), "label of img_0 to be one number"),
        (lambda x, y: hdf5(x, y, cls_20=1), "only one of img_20 and cls_20"),
        (lambda x, y: hdf5([], [], weights=1), "expected the FigTab layout"),
        (lambda x, y: npz(x, y / 2), "picture 2 is 0.5"),
        (lambda x, y: npz(x, y[1:]), "20 pictures, but 19 labels"),
        (lambda x, y: npz(x, np.empty((2**40, 0), np.uint8)), "expected one label a picture"),
        (lambda x, y: npz(x / 127 - 1, y), "before normalising"),
        (lambda x, y: npz(x.reshape(20, -1), y), "height x width"),
        (lambda x, y: npz(x[:0], y[:0]), "got 0"),
        (lambda x, y: npz(x / 100, y), "before normalising"),
        (
            lambda x, y: (hdf5(x, y, "set/test.h5") and place("set/train.h5").touch()) or "set",
            "damaged",
        ),
        (lambda x, y: binary(x, y) and folders(x, y), "both data_batch_1.bin and class folders"),
        (lambda x, y: "nowhere", "No such file"),
        (lambda x, y: place("notes/a.txt").write_text("a") and "notes", "found a.txt"),
    ],
)
def test_bad_contents_are_named(refusal, sample, write, message):
    assert message in refusal(write(*sample))


@pytest.mark.parametrize(
    ("write", "workload", "message"),
    [
        (
            folders,
            "catsdogs1",
            "has 10 classes (0, 1, 2, 3, 4, 5, 6, 7, 8, 9), and catsdogs1 has 2",
        ),
        (lambda x, y: folders(x, y % 2), "cifar1", "Pass --workload with catsdogs1, catsdogs2"),
        (npz, "catsdogs2", "labels from 0 to 9, which is out of range for catsdogs2"),
        (lambda x, y: npz(x, y + 1), "cifar1", "Labels must count from 0"),
        (lambda x, y: npz(x, y % 2), "cifar1", "too few classes"),
    ],
)
def test_classes_must_fit_the_model(refusal, sample, write, workload, message):
    assert message in refusal(write(*sample), "--workload", workload)


class Touch:
    def __reduce__(self):
        return Path.touch, (Path("ran").absolute(),)


def test_no_pickle_runs_code(refusal):
    Path("data_batch_1").write_bytes(pickle.dumps({"data": Touch(), "labels": [0]}))
    assert "refused: this pickle would run" in refusal("data_batch_1")
    assert "Python objects" in refusal(npz(np.array([Touch()]), [0]))
    assert not Path("ran").exists()


def test_no_archive_writes_by_its_members_names(inspect, refusal, sample, tmp_path):
    folders(*sample)
    with zipfile.ZipFile("up.zip", "w") as archive:
        archive.writestr("../../escaped", "x")
    assert "outside its folder" in refusal("up.zip")
    with zipfile.ZipFile("absolute.zip", "w") as archive:
        for n in range(2):
            archive.writestr(f"{tmp_path}/escaped/{n}/0.png", Path("set/0/0.png").read_bytes())
    assert inspect("absolute.zip")["classes"] == ["0", "1"]
    Path("set/0/link.png").symlink_to(tmp_path / "set/0/0.png")
    assert [*inspect(shutil.make_archive("links", "tar", "set"))["skip_reasons"].values()] == [
        "a link inside an archive"
    ]
    assert not [*tmp_path.parent.rglob("escaped")]


def test_absurd_sizes_are_refused_unread(refusal, sample):
    member = tarfile.TarInfo("cats/0.jpg")
    member.size = 2**40
    Path("huge.tar").write_bytes(member.tobuf())
    assert "expected at most 268,435,456" in refusal("huge.tar")

    with zipfile.ZipFile("huge.npz", "w") as archive, archive.open("x_train.npy", "w") as file:
        header = {"descr": "|u1", "fortran_order": False, "shape": (2**40, 32, 32, 3)}
        np.lib.format.write_array_header_1_0(file, header)
    with zipfile.ZipFile("huge.npz", "a") as archive:
        archive.writestr("y_train.npy", b"")
    assert "damaged" in refusal("huge.npz")

    for shape, message in [((10**6, 10**6, 3), "pixels a picture"), ((9, 9, 3), "never written")]:
        with h5py.File("huge.h5", "w") as root:
            root.create_dataset("img_0", shape, "u1", chunks=True)
            root["cls_0"] = 0
        assert message in refusal("huge.h5")

    Path("memo.pkl").write_bytes(b"\x80\x02}r\xff\xff\xff\x7f.")
    assert "claims more than it holds" in refusal("memo.pkl")

    many = npz(np.zeros((130_000, 1, 1), np.uint8), np.arange(130_000) % 2)
    assert "take 8.2 GiB; expected at most 8.0 GiB" in refusal(many, "--workload", "catsdogs1")
