import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

from fiddlehead import decoding
from fiddlehead.errors import ImageError
from fiddlehead.images import image_size, read_header, read_image

RGB = np.random.default_rng(0).integers(0, 256, (12, 20, 3), np.uint8)
RGB[0, 0] = 255
GREY = RGB[..., 0].copy()


def saved(image, format="PNG", **options):
    image.save(file := io.BytesIO(), format, **options)
    return file


def png(width, height, depth, colour_type, rows=b""):
    def chunk(kind, content):
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))

    header = struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0)
    return io.BytesIO(
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
    )


def tiff(values, order, compressed):
    """16-bit RGB, which Pillow cannot write."""
    content = values.astype(f"{order}u2").tobytes()
    content = zlib.compress(content) if compressed else content
    tags = {256: values.shape[1], 257: len(values), 258: 16, 259: 8 if compressed else 1, 262: 2, 273: 122, 277: 3}
    tags |= {278: len(values), 279: len(content)}
    entries = b"".join(struct.pack(f"{order}HHIHH", tag, 3, 1, value, 0) for tag, value in tags.items())
    start = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HIH", 42, 8, len(tags))
    return io.BytesIO(start + entries + bytes(4) + content)


@pytest.mark.parametrize("array", [GREY, RGB, np.zeros((1, 9), np.uint8)])
def test_ready_pixels_are_not_copied(array):
    assert read_image(array) is array


@pytest.mark.parametrize("shape", [(0, 0), (0, 9), (9, 0, 3)])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, float])
def test_an_empty_array_is_an_image(shape, dtype):
    pixels = read_image(np.zeros(shape, dtype), bgr=True)
    assert (pixels.shape, pixels.dtype) == (shape, np.uint8)


def test_an_array_of_20000_by_20000_passes():
    array = np.zeros((20_000, 20_000), np.uint8)
    assert read_image(array) is array


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (np.asfortranarray(RGB), RGB),
        (np.repeat(RGB, 2, axis=1)[:, ::2], RGB),
        (np.frombuffer(RGB.tobytes(), np.uint8).reshape(RGB.shape), RGB),
        (np.dstack([RGB, GREY]), RGB),
        (GREY[..., None], GREY),
        (RGB / 255, RGB),
        ((RGB / 255).astype(np.float16), RGB),
        (RGB.astype(np.float32), RGB),
        (RGB.astype(np.int64), RGB),
        (RGB.astype(">u2") * 257, RGB),
        *(((RGB / 255 * white).round().astype(np.uint16), RGB) for white in (1023, 4095, 16383)),
        (GREY > 9, 255 * (GREY > 9)),
        (np.array([[np.nan, np.inf, -np.inf, 0.2, 1.02, -0.01]]), [[0, 255, 0, 51, 255, 0]]),
    ],
)
def test_arrays_of_every_kind(array, expected):
    pixels = read_image(array)
    assert pixels.dtype == np.uint8 and pixels.flags.c_contiguous
    np.testing.assert_array_equal(pixels, expected)


def test_bgr_is_for_arrays_only():
    for array in (RGB[..., ::-1], np.dstack([RGB[..., ::-1], GREY]), RGB[..., ::-1] / 255, saved(Image.fromarray(RGB))):
        np.testing.assert_array_equal(read_image(array, bgr=True), RGB)
    assert read_image(GREY, bgr=True) is GREY


@pytest.mark.parametrize(
    ("value", "white", "expected"),
    [
        (np.uint16(200), 4095, 12),
        (np.uint16(200), None, 200),
        (np.uint16(9000), 4095, 255),
        (np.float32(200), 4095, 12),
        (np.float32(10), 4095, 1),
        (np.float32(0.2), 4095, 51),
        (np.float32(0.01), 1.0, 3),
        (np.float32(200), 1.0, 200),
        (np.uint16(1023), 1.0, 255),
        (np.uint8(200), 4095, 200),
    ],
)
def test_a_given_white_holds_for_values_in_its_unit(value, white, expected):
    assert read_image(np.full((2, 2), value), white=white)[0, 0] == expected


@pytest.mark.parametrize(
    ("mode", "format"),
    [("RGB", format) for format in ("PNG", "TIFF", "BMP", "PPM", "JPEG2000")]
    + [("RGBA", "PNG"), ("CMYK", "TIFF"), ("L", "PNG"), ("LA", "PNG"), ("I", "TIFF"), ("F", "TIFF"), ("P", "GIF")],
)
def test_files_of_every_kind(mode, format, tmp_path):
    expected = RGB if mode in ("RGB", "RGBA", "CMYK", "P") else GREY
    image = Image.fromarray(expected).convert(mode, palette=Image.Palette.ADAPTIVE)
    image.save(path := tmp_path / "picture.JPG", format)
    for source in (path, str(path), image, saved(image, format)):
        np.testing.assert_array_equal(read_image(source), expected)
        assert image_size(source) == (20, 12)


@pytest.mark.parametrize("mode", ["RGB", "CMYK"])
def test_jpeg_colours(mode):
    file = saved(Image.new("RGB", (16, 16), (200, 40, 90)).convert(mode), "JPEG")
    np.testing.assert_allclose(read_image(file)[8, 8], (200, 40, 90), atol=3)


def test_twelve_bits_in_files_of_sixteen_keep_their_detail():
    deep = (RGB / 255 * 4095).round().astype(np.uint16)
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in deep)
    colour = [png(20, 12, 16, 2, rows), *(tiff(deep, order, packed) for order in "<>" for packed in (False, True))]
    grey = [saved(Image.fromarray(deep[..., 0].copy()), format) for format in ("PNG", "TIFF", "PPM")]
    for file in colour + grey:
        assert read_header(file).deep
        np.testing.assert_array_equal(read_image(file), RGB if file in colour else GREY)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP"])
def test_exif_orientation_is_applied_once(orientation, format):
    exif = Image.Exif()
    exif[274] = orientation
    file = saved(Image.fromarray(RGB), format, exif=exif)
    expected = np.asarray(ImageOps.exif_transpose(Image.open(file)))
    assert expected.shape[:2] == ((20, 12) if orientation >= 5 else (12, 20))
    for source in (file, Image.open(io.BytesIO(file.getvalue()))):
        assert image_size(source) == expected.shape[1::-1]
        np.testing.assert_array_equal(read_image(source), expected)


@pytest.mark.parametrize("format", ["PNG", "TIFF", "JPEG"])
def test_large_files_pass_pillows_own_limit_and_leave_it_alone(format, monkeypatch):
    file = saved(Image.fromarray(RGB), format)
    expected = np.asarray(Image.open(file))
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    monkeypatch.setattr(decoding, "_LARGE_PIXELS", 100)
    monkeypatch.setattr(decoding, "_STRIP_PIXELS", 100)
    np.testing.assert_array_equal(read_image(file), expected)
    assert Image.MAX_IMAGE_PIXELS == 100


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (png(0, 9, 8, 0), "cannot be read"),
        (np.zeros(9), r"shape is \(9,\)"),
        (np.zeros((3, 9, 9)), "channels last"),
        (np.zeros((1, 9, 9, 3)), "shape"),
        (np.zeros((9, 9), complex), "complex"),
        (np.array([[-1.0, 1.0]]), "black is 0"),
        (np.broadcast_to(np.uint8(0), (10**5, 10**5)), "over the limit"),
        (png(10**5, 10**5, 8, 0), "over the limit"),
        (io.BytesIO(saved(Image.fromarray(RGB)).getvalue()[:200]), "truncated"),
        (io.BytesIO(b"%!PS-Adobe-3.0 EPSF-3.0"), "is not a JPEG"),
        (io.BytesIO(), "empty"),
        (None, "NoneType"),
        ("nowhere.png", "nowhere.png: no such file"),
        ("no\0where.png", "cannot be read"),
        (".", "is a folder"),
    ],
)
def test_a_bad_image_is_named(source, cause):
    with pytest.raises(ImageError, match=cause):
        read_image(source)


@pytest.mark.filterwarnings("error")
def test_pillows_warning_about_a_damaged_file_becomes_our_error_too():
    with pytest.raises(ImageError):
        read_image(io.BytesIO(saved(Image.fromarray(RGB), "TIFF").getvalue()[:30]))
