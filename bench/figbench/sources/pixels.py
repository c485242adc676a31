"""From a picture file or an array to upright 8-bit RGB."""

import io
import re
import warnings
from contextlib import suppress

import numpy as np
import simplejpeg
from PIL import ExifTags, Image, UnidentifiedImageError

from figbench.errors import BadInput
from figbench.portable import Array
from figbench.sources.frame import Frame
from figbench.sources.listing import File
from figbench.spec.layers import shape_text

MOST_PIXELS = 120_000_000
MOST_PICTURE_BYTES = 2**30
DARKEST_IN_FLOATS = 16
"""Floats that stay below this are not taken to run to 255."""
# Not all of Pillow's: some start other programs, and some take any file for theirs.
FORMATS = ("JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP", "PPM", "AVIF")
# The last few do not decode. They are here so that they are named as skipped.
_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".gif", ".bmp", ".tif", ".tiff", ".webp"),
    *(".ppm", ".pgm", ".pbm", ".avif"),
    *(".heic", ".heif", ".jxl", ".jp2", ".dng", ".cr2", ".cr3", ".nef", ".arw", ".psd"),
)
_STARTS = (b"\xff\xd8\xff", b"\x89PNG", b"GIF8", b"II*\0", b"MM\0*", b"P5\n", b"P6\n")
_METADATA = re.compile(rb"\xff\xe1")
"""The marker of Exif and XMP, either of which may say that a photograph is turned."""
_ON_ITS_SIDE = (5, 6, 7, 8)
_TURNS: dict[object, Image.Transpose] = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def named_as_picture(file: File) -> bool:
    return file.name.lower().endswith(_SUFFIXES)


def starts_as_picture(start: bytes) -> bool:
    is_bitmap = start[:2] == b"BM" and start[6:10] == bytes(4)
    return start.startswith(_STARTS) or is_bitmap or start[8:12] in (b"WEBP", b"avif", b"heic")


def decode(file: File, frame: Frame | None) -> Array:
    """Raises `BadInput` with the reason alone. A JPEG comes out at a half, a quarter or an eighth
    of its size if that still fills the frame."""
    if not file.location:
        raise BadInput("a link inside an archive")
    if file.size > MOST_PICTURE_BYTES:
        raise BadInput(f"larger than {MOST_PICTURE_BYTES:,} bytes")
    try:
        with io.FileIO(file.location) as opened:
            content = opened.readall()
        # Pillow gives the same pixels, but spends 50 µs on each file before the first of them.
        if (picture := _plain_jpeg(content, frame)) is not None:
            return picture
        with warnings.catch_warnings(action="ignore"):  # of odd metadata, which we do without
            return _any_picture(content, frame)
    except UnidentifiedImageError:
        raise BadInput("not a picture that figbench reads" if content else "empty") from None
    except Exception as error:  # damage makes the decoders raise a dozen kinds
        raise BadInput(getattr(error, "strerror", None) or str(error) or repr(error)) from None


def _plain_jpeg(content: bytes, frame: Frame | None) -> Array | None:
    """None unless it is a sound JPEG with no metadata, and not for print."""
    if not content.startswith(b"\xff\xd8") or _METADATA.search(content):
        return None
    with suppress(ValueError, KeyError):
        height, width, colours, _ = simplejpeg.decode_jpeg_header(content)
        if colours in ("YCbCr", "Gray"):
            scale = _jpeg_scale(height, width, frame)
            least = {"min_height": -(-height // scale), "min_width": -(-width // scale)}
            picture: Array = simplejpeg.decode_jpeg(content, **(least if scale > 1 else {}))
            return picture
    return None


def _jpeg_scale(height: int, width: int, frame: Frame | None) -> int:
    require_sane_size(height, width)
    surplus = frame.surplus(height, width) if frame else 1
    return next((scale for scale in (8, 4, 2) if scale <= surplus), 1)


def _any_picture(content: bytes, frame: Frame | None) -> Array:
    image = Image.open(io.BytesIO(content), formats=FORMATS)
    width, height = image.size
    require_sane_size(height, width)
    if image.format in ("JPEG", "MPO"):
        turned = _orientation(image) in _ON_ITS_SIDE
        scale = _jpeg_scale(*((width, height) if turned else (height, width)), frame)
        image.draft(None, (width // scale, height // scale))
    return upright_rgb(image)


def _orientation(image: Image.Image) -> object:
    with suppress(Exception):  # broken metadata is no reason to lose a sound picture
        return image.getexif().get(ExifTags.Base.Orientation)
    return None


def upright_rgb(image: Image.Image) -> Array:
    image.load()  # which turns a TIFF already, and removes its tag
    if (turn := _TURNS.get(_orientation(image))) is not None:
        image = image.transpose(turn)
    if image.mode.startswith("I"):  # wide grey, which Pillow would clip
        values = np.asarray(image).clip(0, 65535)
        # People also save 0 to 255 in wide integers. In 16 bits, that would be black anyway.
        return as_rgb((values >> 8 * (values.max() > 255)).astype(np.uint8))
    if image.mode == "F":
        return as_rgb(as_bytes(np.asarray(image)))
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        from PIL import ImageCms

        with suppress(ImageCms.PyCMSError):  # often the profile is of the RGB original
            screen = ImageCms.createProfile("sRGB")
            inks = io.BytesIO(profile)
            return np.asarray(ImageCms.profileToProfile(image, inks, screen, outputMode="RGB"))
    return as_rgb(np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB")))


def require_sane_size(height: int, width: int) -> None:
    if not 0 < height * width <= MOST_PIXELS:
        raise BadInput(f"expected 1 to {MOST_PIXELS:,} pixels a picture, got {height}x{width}")


def require_picture_shape(shape: tuple[int, ...]) -> None:
    if len(shape) < 2 or shape[2:] not in ((), (1,), (3,), (4,)):
        raise BadInput(
            "expected pictures of height x width x 1, 3 or 4 channels, got "
            + (shape_text(shape) or "single numbers")
        )
    require_sane_size(*shape[:2])


def as_rgb(picture: Array) -> Array:
    """Grey is repeated, and what is transparent is laid on white."""
    if picture.shape[2:] == (3,):
        return picture
    if picture.shape[2:] == (4,):
        image = Image.fromarray(picture)
        white = Image.new("RGBA", image.size, "white")
        return np.asarray(Image.alpha_composite(white, image).convert("RGB"))
    return picture.reshape(*picture.shape[:2], 1).repeat(3, axis=2)


def full_scale(values: Array) -> int:
    """What stands for white in an array: 1, 255 or 65,535."""
    if values.dtype == np.uint8:
        return 255
    if values.dtype.kind not in "biuf":
        raise BadInput(f"expected pixels to be numbers, got {values.dtype}")
    high = values.max()
    if values.dtype.kind in "bf" and high < DARKEST_IN_FLOATS:
        return 1
    return 65535 if values.dtype.name == "uint16" and high > 255 else 255


def as_bytes(values: Array, scale: int | None = None) -> Array:
    if values.dtype == np.uint8:
        return values
    scale = scale or full_scale(values)
    low, high = float(values.min()), float(values.max())
    if not -scale / 510 < low <= high < scale + scale / 510:  # rounding may overshoot a little
        raise BadInput(
            f"expected pixels from 0 to 255, or from 0.0 to 1.0, got {low:g} to {high:g}; save "
            "them as they were before normalising"
        )
    if values.dtype.kind in "bf":
        values = np.rint(values * np.float32(255 / scale))
    return (values >> 8 if scale == 65535 else values).astype(np.uint8)
