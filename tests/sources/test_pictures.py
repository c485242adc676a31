"""Picture files as people have them, and their way to a workload's input."""

import io
import zlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from figbench.sources.frame import Frame
from tests.support.datasets import folders, place, read

LABELS = ["cat", "cat", "dog", "dog"]
TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def orientation(value):
    exif = Image.Exif()
    exif[0x0112] = value
    return exif


def smooth(height, width):
    rows, columns = np.indices((height, width))
    return np.dstack([rows * 255 // height, columns * 255 // width, 0 * rows + 90]).astype(np.uint8)


@pytest.fixture
def images():
    """Of few colours, so that a palette holds them."""
    pixels = np.random.default_rng(0).integers(0, 4, (4, 310, 340, 3), np.uint8) * 85
    return [*map(Image.fromarray, pixels)]


def with_litter(images):
    folders(images, LABELS, "other/{label}/{n}.png")
    for name in ("cat/Thumbs.db", "cat/._0.png", "dog/desktop.ini", ".DS_Store", "dog/notes.txt"):
        place(f"other/{name}").write_bytes(b"\0\5\x16\7")
    for name in ("__MACOSX/cat/0.png", ".ipynb_checkpoints/0.png", "cat/@eaDir/0.png"):
        images[0].save(place(f"other/{name}"))
    Path("other/cat/loop").symlink_to("..")


def saved(change=lambda image: image, pattern="other/{label}/{n}.png", labels=LABELS, **options):
    return lambda images: folders([*map(change, images)], labels, pattern, **options)


VARIANTS = {
    "letter case": saved(pattern="other/{label}/{n}.PNG", labels=["cat", "cat", "Dog", "DOG"]),
    "palette": saved(lambda image: image.quantize(64)),
    "alpha": saved(lambda image: image.convert("RGBA")),
    "broken Exif": saved(exif=b"Exif\0\0nonsense"),
    "litter": with_litter,
    **{
        f"turned {value}": saved(
            lambda image, how=how: image.transpose(how), exif=orientation(value)
        )
        for value, how in TURNS.items()
    },
    "turned TIFF": saved(
        lambda image: image.transpose(TURNS[6]), format="TIFF", exif=orientation(6)
    ),
    **{
        f"{kind} called .jpg": saved(pattern="other/{label}/{n}.jpg", format=kind, lossless=True)
        for kind in ("PNG", "BMP", "GIF", "TIFF", "WEBP")
    },
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_files_as_people_have_them_give_the_clean_digest(inspect, images, variant):
    folders(images, LABELS)
    VARIANTS[variant](images)
    for options in ((), ("--workload", "catsdogs2")):
        assert inspect("other", *options) == inspect("set", *options)


def test_a_jpeg_is_the_same_with_or_without_metadata(inspect):
    """Different decoders read the two."""
    sizes = [(150, 150), (375, 500), (601, 733), (1500, 1203)]
    pictures = [
        smooth(*size) ^ np.random.default_rng(0).integers(64, size=(*size, 3), dtype="u1")
        for size in sizes
    ]
    pictures[1] = pictures[1][..., 0]
    folders(pictures, LABELS, format="JPEG")
    folders(pictures, LABELS, "other/{label}/{n}.jpg", format="JPEG", exif=orientation(1))
    for options in ((), ("--workload", "catsdogs1")):
        assert inspect("other", *options) == inspect("set", *options)


def saved_as(mode, kind, **options):
    return lambda image, path: image.convert(mode).save(path, kind, **options)


@pytest.mark.parametrize(
    ("save", "grey"),
    [
        (saved_as("CMYK", "JPEG", quality=95), False),
        (saved_as("CMYK", "JPEG", quality=95, icc_profile=b"not a profile"), False),
        (saved_as("CMYK", "TIFF"), False),
        (saved_as("RGB", "JPEG", quality=95, progressive=True), False),
        (lambda i, path: i.transpose(TURNS[6]).save(path, "JPEG", exif=orientation(6)), False),
        (saved_as("L", "JPEG"), True),
        (saved_as("LA", "PNG"), True),
        *(
            (
                lambda i, path, s=scale, k=kind: Image.fromarray(
                    np.asarray(i.convert("L")) * s
                ).save(path, k),
                True,
            )
            for scale, kind in [
                (np.uint16(257), "PNG"),
                (np.uint16(257), "TIFF"),
                (np.int32(1), "TIFF"),
                (np.uint16(257), "PPM"),
                (np.float32(1 / 255), "TIFF"),
            ]
        ),
    ],
)
def test_other_kinds_of_pixel_look_right(cli, save, grey):
    save(Image.fromarray(smooth(400, 640)), place("set/cat/0.jpg"))
    expected = Image.fromarray(smooth(50, 40)).convert("L" if grey else "RGB").convert("RGB")
    assert np.abs(read("set", 50, 40, 3)[0][0] - np.asarray(expected, int)).mean() < 3


def test_what_is_transparent_is_white(cli):
    folders([np.array([[[9, 9, 9, 0], [0, 0, 0, 128], [1, 2, 3, 255]]], np.uint8)], ["cat"])
    assert read("set", 1, 3, 3)[0].tolist() == [[[[255] * 3, [127] * 3, [1, 2, 3]]]]


def test_pictures_that_do_not_decode_are_skipped_counted_and_named(cli, inspect, images):
    clean = inspect(folders(images, LABELS))["splits"]
    images[0].save(jpeg := io.BytesIO(), "JPEG")
    png = Path("set/cat/0.png").read_bytes()
    header = b"IHDR" + (60_000).to_bytes(4) * 2 + png[24:29]
    broken = {
        "cat/0a.jpg": b"",
        "cat/1a.jpg": jpeg.getvalue()[:5000],
        "cat/\x1b[2J.png": png[:5000],
        "dog/0.jpg": b"<html>Not found",
        "dog/9.heic": b"\0\0\0\x18ftypheic",
        "dog/vast.png": png[:12] + header + zlib.crc32(header).to_bytes(4) + png[33:],
    }
    for name, content in broken.items():
        Path("set", name).write_bytes(content)
    Path("set/dog/gone.jpg").symlink_to("nowhere")
    found = inspect("set")
    assert found["splits"] == clean
    assert {*found["skipped"]} == {n.replace("\x1b", r"\x1b") for n in (*broken, "dog/gone.jpg")}
    assert found["skip_reasons"]["cat/0a.jpg"] == "empty"
    assert "truncated" in found["skip_reasons"]["cat/1a.jpg"]
    assert "Skipped 7 files" in cli("data", "inspect", "set")
    np.testing.assert_equal(read("set", 310, 340, 3), ([*map(np.asarray, images)], [0, 0, 1, 1]))


def test_a_workload_stretches_or_takes_a_grey_centre_crop(inspect):
    wide = np.full((120, 300, 3), 255, np.uint8)
    wide[:, 90:210] = (200, 100, 50)
    folders([wide, wide.swapaxes(0, 1)], ["cat", "dog"])
    stretched = read("set", 10, 10, 3)[0]
    assert stretched[0, 0, :, 0].tolist() == [255] * 3 + [200] * 4 + [255] * 3
    folders(np.full((2, 120, 120), 124, np.uint8), ["cat", "dog"], "grey/{label}/{n}.png")
    assert inspect("set", "--workload", "catsdogs2") == inspect("grey", "--workload", "catsdogs2")


sides = st.integers(1, 90)


@given(sides, sides, sides, sides, st.sampled_from([1, 3]), st.booleans())
def test_any_size_fills_any_frame(height, width, rows, columns, channels, crop):
    frame = Frame(rows, columns, channels, crop)
    fitted = frame.fit(np.full((height, width, 3), 77, np.uint8))
    np.testing.assert_equal(fitted, np.full(frame.shape, 77, np.uint8), strict=True)


def test_shrinking_averages():
    checks = (np.indices((64, 64, 3))[:2].sum(axis=0) % 2 * 200).astype(np.uint8)
    assert (Frame(16, 16, 3).fit(checks) == 100).all()
