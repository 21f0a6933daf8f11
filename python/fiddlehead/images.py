"""Turns whatever holds an image into 8-bit pixels, the right way up."""

import io
import os
import re
import stat
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from PIL import Image

from fiddlehead.errors import ImageError
from fiddlehead.files import read_start
from fiddlehead.image_headers import ORIENTATION_TAG, Header, displayed, exif_orientation, quick_header

Pixels = NDArray[np.uint8]
ImageFile = str | os.PathLike[str] | IO[bytes]
ImageSource = ImageFile | Image.Image | NDArray[Any]

MAX_PIXELS = 2**30
MAX_FILE_BYTES = 8 * 2**30
IMAGE_SUFFIXES = frozenset(
    {".bmp", ".gif", ".jfif", ".jp2", ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp"}
)

# Pillow's plugins, commonest first. Asking them directly loads no others, such as the one that runs Ghostscript.
_PLUGINS = ("Jpeg", "Png", "Ppm", "Bmp", "Tiff", "WebP", "Gif", "Jpeg2K")
_PILLOW_ERRORS = (OSError, SyntaxError, ValueError, EOFError, struct.error, LookupError, TypeError, ArithmeticError)
_TIFF_WIDTH, _TIFF_HEIGHT = 256, 257
_DEEP_MODES = ("I", "F", "I;16", "I;16L", "I;16B", "I;16N")
_DEEP_COLOUR = re.compile(r"RGB[AX]?;16[BLN]")
_FILE_TYPES = (str, os.PathLike, io.IOBase)
_JPEG_END = b"\xff\xd9"
_WHITES = (255, 1023, 4095, 16383, 65535)
# Resampling overshoots, so a float image may pass its white, or its black, by this share.
_OVERSHOOT = 0.25
_STRIP_PIXELS = 2**18
_LARGE_PIXELS = 2**24
# Most headers end within the first of these. A camera's, with its thumbnail, ends within the second.
_SHORT_HEADER, _LONG_HEADER = 2**11, 2**17


class _OwnLimit:
    """Puts our pixel limit in the place of Pillow's lower one, which is process-wide, while any thread decodes."""

    def __init__(self) -> None:
        self.users, self.theirs = 0, Image.MAX_IMAGE_PIXELS
        self.lock = threading.Lock()
        if hasattr(os, "register_at_fork"):
            release = self.lock.release
            os.register_at_fork(before=self.lock.acquire, after_in_parent=release, after_in_child=release)

    def __enter__(self) -> None:
        with self.lock:
            if not self.users:
                self.theirs, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, MAX_PIXELS
            self.users += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.users -= 1
            if not self.users:
                Image.MAX_IMAGE_PIXELS = self.theirs


_OWN_LIMIT = _OwnLimit()


def read_image(source: ImageSource, *, bgr: bool = False, white: float | None = None) -> Pixels:
    """Returns C-ordered H×W or H×W×3 RGB pixels. An array that is already so is returned itself.

    `bgr` says that an array's channels are in OpenCV's order. `white` is the value of a deep image that becomes 255;
    without it, the image's own largest value decides.
    """
    values = read_values(source)
    if values.dtype != np.uint8:
        values = _to_8_bits(values, white, name_of(source))
    if bgr and values.ndim == 3 and not isinstance(source, Image.Image) and not _is_file(source):
        return _swapped(values)
    return np.ascontiguousarray(values)


def read_values(source: ImageSource) -> NDArray[Any]:
    """The H×W or H×W×3 values at their own depth, without alpha, in any memory order."""
    if isinstance(source, Image.Image):
        with _decoding(source):
            _check_size(source.width, source.height, source)
            return turned(_values(source), _orientation(source))
    if not _is_file(source):
        return _checked_array(source)
    with open_image(source) as image:
        orientation = 1 if image.format == "TIFF" else _orientation(image)  # Pillow turns a TIFF as it decodes
        deep_colour = _has_deep_colour(image)
        values = _values(image)
    return turned(_with_low_bytes(values, source) if deep_colour else values, orientation)


def read_header(source: ImageSource) -> Header:
    """Decodes no pixels."""
    if isinstance(source, Image.Image):
        return _header(source, from_file=False)
    if _is_file(source):
        with suppress(OSError, ValueError), _opened(source) as file:
            if header := quick_header(file.read(_LONG_HEADER)):
                _check_size(header.width, header.height, source)
                return header
        with open_image(source) as image:
            return _header(image, from_file=True)
    values = _checked_array(source)
    return Header(values.shape[1], values.shape[0], 1, values.dtype not in (np.uint8, np.bool_))


def read_listed_header(path: str) -> Header:
    """`read_header` with fewer system calls, for a path that is known to be an ordinary file's."""
    try:
        header = quick_header(read_start(path, _SHORT_HEADER))
    except OSError:
        header = None
    return header if header and 0 < header.width * header.height <= MAX_PIXELS else read_header(path)


def image_size(source: ImageSource) -> tuple[int, int]:
    """The width and height of what `read_image` would return."""
    return read_header(source)[:2]


def check_image(source: ImageSource) -> None:
    """Raises what `read_image` would. A file that is plainly whole is not decoded."""
    if not (_is_file(source) and _is_whole(source)):
        read_image(source)


def _is_whole(source: ImageSource) -> bool:
    image: Any
    with suppress(ImageError), open_image(source) as image:
        if image.format in ("JPEG", "MPO"):
            image.fp.seek(-len(_JPEG_END), os.SEEK_END)
            return bool(image.fp.read() == _JPEG_END)
        if image.format == "PNG":
            image.verify()  # the checksums
            return True
    return False


def white_of(largest: float, dtype: DTypeLike) -> float:
    """The value that means white in an image whose largest value is `largest`: 1, or that of 8 to 16 bits."""
    if np.dtype(dtype).kind != "f":
        return float(next((white for white in _WHITES if largest <= white), largest))
    if 0 < largest < 0.02 or 1 + _OVERSHOOT < largest < 16:
        return float(largest)
    return float(next((white for white in (1, *_WHITES) if largest <= white * (1 + _OVERSHOOT)), largest))


def white_in(values: NDArray[Any]) -> float:
    return white_of(_extremes(values)[1], values.dtype)


def turned(stored: NDArray[Any], orientation: int) -> NDArray[Any]:
    """A view of stored pixels as their EXIF orientation displays them."""
    if orientation >= 5:
        stored = stored.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        stored = stored[:, ::-1]
    return stored[::-1] if orientation in (3, 4, 7, 8) else stored


def name_of(source: object) -> str:
    """What a message calls an image."""
    if isinstance(source, str | os.PathLike):
        return str(source)
    return str(getattr(source, "filename", None) or getattr(source, "name", None) or "the image")


@contextmanager
def open_image(source: Any) -> Iterator[Image.Image]:
    """A file within the limits, not yet decoded. Whatever Pillow raises in the block becomes an `ImageError`."""
    with _decoding(source), _opened(source) as file:
        image = _identified(file, source)
        _check_size(image.width, image.height, source)
        yield image


def _is_file(source: object) -> bool:
    return isinstance(source, _FILE_TYPES)


def _opened(source: Any) -> IO[bytes]:
    if hasattr(source, "read"):
        source.seek(0)
        return io.BytesIO(source.read())
    status = os.stat(source)  # noqa: PTH116  (a Path takes as long to make as a header does to read)
    if not stat.S_ISREG(status.st_mode):
        raise ImageError(f"{source}: is a folder, a pipe or a device, not an image file")
    if status.st_size > MAX_FILE_BYTES:
        raise ImageError(f"{source}: is larger than the limit of {MAX_FILE_BYTES >> 30} GiB for an image file")
    return open(source, "rb")  # noqa: PTH123


def _identified(file: IO[bytes], source: object) -> Image.Image:
    start = file.read(16)
    file.seek(0)
    for plugin in _PLUGINS:
        key = plugin.upper().replace("2K", "2000")
        if key not in Image.OPEN:
            import_module(f"PIL.{plugin}ImagePlugin")
        factory, accepts = Image.OPEN[key]
        if accepts and accepts(start) is True:
            return factory(file, "")
    cause = "is not a JPEG, PNG, TIFF, BMP, WebP, PNM, GIF or JPEG 2000 image" if start else "the file is empty"
    raise ImageError(f"{name_of(source)}: {cause}")


@contextmanager
def _decoding(source: object) -> Iterator[None]:
    try:
        with _OWN_LIMIT:
            yield
    except FileNotFoundError as error:
        raise ImageError(f"{name_of(source)}: no such file") from error
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise ImageError(f"{name_of(source)}: is over the limit of {MAX_PIXELS:,} pixels") from error
    except MemoryError as error:
        raise ImageError(f"{name_of(source)}: there is not enough memory to decode it") from error
    except (*_PILLOW_ERRORS, UserWarning) as error:  # a program may have turned warnings into errors
        cause = getattr(error, "strerror", None) or error
        raise ImageError(f"{name_of(source)}: cannot be read as an image: {cause}") from error


def _check_size(width: int, height: int, source: object) -> None:
    if not 0 < width * height <= MAX_PIXELS:
        cause = f"is over the limit of {MAX_PIXELS:,} pixels" if width * height else "has no pixels"
        raise ImageError(f"{name_of(source)}: at {width}×{height}, it {cause}")


def _orientation(image: Image.Image) -> int:
    exif = image.info.get("exif")
    return exif_orientation(exif) if isinstance(exif, bytes) else 1


def _header(image: Any, *, from_file: bool) -> Header:
    (width, height), orientation = image.size, _orientation(image)
    if from_file and image.format == "TIFF" and (tag := image.tag_v2.get(ORIENTATION_TAG)) in range(1, 9):
        width, height, orientation = image.tag_v2[_TIFF_WIDTH], image.tag_v2[_TIFF_HEIGHT], int(tag)
    return displayed(width, height, orientation, image.mode in _DEEP_MODES or (from_file and _has_deep_colour(image)))


def _values(image: Image.Image) -> NDArray[Any]:
    if image.width * image.height < _LARGE_PIXELS:
        return _plain(image)
    image.load()
    # Strip by strip, because Pillow's own export holds two more copies of the whole image.
    row = _plain(image.crop((0, 0, image.width, 1)))
    values = np.empty((image.height, *row.shape[1:]), row.dtype)
    for rows in _strips(values):
        values[rows] = _plain(image.crop((0, rows.start, image.width, rows.stop)))
    return values


def _plain(image: Image.Image) -> NDArray[Any]:
    image.load()
    if image.mode not in ("L", "RGB", *_DEEP_MODES):
        if image.mode == "P" and "transparency" in image.info:
            image = image.convert("RGBA")  # Pillow warns at a direct conversion
        image = image.convert("L" if image.mode in ("1", "LA") else "RGB")
    return np.asarray(image)


def _raw_mode(tile: Any) -> str:
    return str(tile.args[0] if isinstance(tile.args, tuple) else tile.args)


def _has_deep_colour(image: Any) -> bool:
    if image.format not in ("PNG", "TIFF") or not image.tile:
        return False
    return _DEEP_COLOUR.fullmatch(_raw_mode(image.tile[0])) is not None


def _with_low_bytes(high: NDArray[Any], source: object) -> NDArray[np.uint16]:
    """Pillow keeps only the high byte of 16-bit colour. Told the other byte order, it gives the low one."""
    image: Any
    with open_image(source) as image:
        mode = _raw_mode(image.tile[0])
        big_endian = mode[-1] == "B" or (mode[-1] == "N" and not np.little_endian)
        other = mode[:-1] + ("L" if big_endian else "B")
        image.tile = [t._replace(args=(other, *t.args[1:]) if isinstance(t.args, tuple) else other) for t in image.tile]
        values = high.astype(np.uint16)
        values <<= 8
        values |= _values(image)
    return values


def _checked_array(source: Any) -> NDArray[Any]:
    if not hasattr(source, "__array__"):
        raise ImageError(f"an image is a path, a PIL image or an array, not a value of type {type(source).__name__}")
    values = np.asarray(source)
    if values.dtype.kind not in "buif":
        raise ImageError(f"an image array holds integers or floats, not {values.dtype}")
    if values.ndim != 2 and (values.ndim != 3 or not 1 <= values.shape[2] <= 4):
        advice = ": put the channels last" if values.ndim == 3 and values.shape[0] <= 4 else ""
        raise ImageError(f"an image array is H×W or H×W×3, but this one's shape is {values.shape}{advice}")
    _check_size(values.shape[1], values.shape[0], None)
    if values.ndim == 2 or values.shape[2] == 3:
        return values
    return values[..., :3] if values.shape[2] == 4 else values[..., 0]


def _strips(values: NDArray[Any]) -> list[slice]:
    """Bands of rows that fit in the cache."""
    height, width = values.shape[:2]
    step = max(1, _STRIP_PIXELS // width)
    return [slice(top, min(top + step, height)) for top in range(0, height, step)]


def _swapped(values: Pixels) -> Pixels:
    # Three long copies are four times as quick as numpy's loop over a reversed last axis.
    swapped = np.empty(values.shape, np.uint8)
    for rows in _strips(values):
        swapped[rows] = values[rows]
        swapped[rows, :, 0] = values[rows, :, 2]
        swapped[rows, :, 2] = values[rows, :, 0]
    return swapped


def _extremes(values: NDArray[Any]) -> tuple[float, float]:
    """The smallest and the largest finite value, or 0 where 0 is more extreme."""
    low, high = float(values.min(initial=0)), float(values.max(initial=0))
    if np.isfinite(high - low):
        return low, high
    finite = np.isfinite(values)
    return float(values.min(initial=0, where=finite)), float(values.max(initial=0, where=finite))


def _in_another_unit(values: NDArray[Any], own: float, white: float) -> bool:
    """Whether one is in fractions of white and the other in a sensor's counts. A few hot pixels do not make it so."""
    if white >= _WHITES[0]:
        return own <= 1
    return own >= _WHITES[0] and (values.dtype.kind != "f" or bool(np.mean(values > 2 * white) > 0.5))


def _to_8_bits(values: NDArray[Any], white: float | None, name: str) -> Pixels:
    if values.dtype.kind == "b":
        return np.where(values, np.uint8(255), np.uint8(0))
    low, high = _extremes(values)
    own = white_of(high, values.dtype)
    if white is None or _in_another_unit(values, own, white):
        white = own
    if low < -_OVERSHOOT * white:
        raise ImageError(f"{name}: its values run from {low:g} to {high:g}, but black is 0: shift or clip them first")
    pixels = np.empty(values.shape, np.uint8)
    with np.errstate(over="ignore", invalid="ignore"):
        for rows in _strips(values):
            scaled = np.multiply(values[rows], 255 / white, dtype=np.float32)
            scaled += 0.5
            pixels[rows] = np.fmin(np.fmax(scaled, 0, out=scaled), 255, out=scaled)  # fmax makes NaN black
    return pixels
