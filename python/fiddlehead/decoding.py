"""Decodes image files and PIL images with Pillow, within limits, and the right way up."""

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
from numpy.typing import NDArray
from PIL import Image

from fiddlehead.errors import ImageError
from fiddlehead.files import read_start
from fiddlehead.image_headers import (
    HEIGHT_TAG,
    ORIENTATION_TAG,
    WIDTH_TAG,
    Header,
    displayed,
    exif_orientation,
    quick_header,
)

ImageFile = str | os.PathLike[str] | IO[bytes]

MAX_PIXELS = 2**30
MAX_FILE_BYTES = 8 * 2**30
IMAGE_SUFFIXES = frozenset(
    {".bmp", ".gif", ".jfif", ".jp2", ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".pnm", ".ppm", ".tif", ".tiff", ".webp"}
)

# Pillow's plugins, commonest first. Asking them directly loads no others, such as the one that runs Ghostscript.
_PLUGINS = ("Jpeg", "Png", "Ppm", "Bmp", "Tiff", "WebP", "Gif", "Jpeg2K")
_PILLOW_ERRORS = (OSError, SyntaxError, ValueError, EOFError, struct.error, LookupError, TypeError, ArithmeticError)
_DEEP_MODES = ("I", "F", "I;16", "I;16L", "I;16B", "I;16N")
_DEEP_COLOUR = re.compile(r"RGB[AX]?;16[BLN]")
_JPEG_END = b"\xff\xd9"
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


def decode(source: ImageFile | Image.Image) -> NDArray[Any]:
    """The H×W or H×W×3 values at their own depth, without alpha, in any memory order."""
    if isinstance(source, Image.Image):
        with _decoding(source):
            check_size(source.width, source.height, source)
            return turned(_values(source), _orientation(source))
    with open_image(source) as image:
        orientation = 1 if image.format == "TIFF" else _orientation(image)  # Pillow turns a TIFF as it decodes
        deep_colour = _has_deep_colour(image)
        values = _values(image)
    return turned(_with_low_bytes(values, source) if deep_colour else values, orientation)


def decode_header(source: ImageFile | Image.Image) -> Header:
    if isinstance(source, Image.Image):
        return _header(source, from_file=False)
    with suppress(OSError, ValueError), _opened(source) as file:
        if header := quick_header(file.read(_LONG_HEADER)):
            check_size(header.width, header.height, source)
            return header
    with open_image(source) as image:
        return _header(image, from_file=True)


def listed_header(path: str) -> Header:
    """`decode_header` with fewer system calls, for a path that is known to be an ordinary file's."""
    try:
        header = quick_header(read_start(path, _SHORT_HEADER))
    except OSError:
        header = None
    return header if header and header.width * header.height <= MAX_PIXELS else decode_header(path)


def is_whole(source: ImageFile | Image.Image) -> bool:
    """Whether this is a file that can be seen to be undamaged without decoding it."""
    if isinstance(source, Image.Image):
        return False
    image: Any
    with suppress(ImageError), open_image(source) as image:
        if image.format in ("JPEG", "MPO"):
            image.fp.seek(-len(_JPEG_END), os.SEEK_END)
            return bool(image.fp.read() == _JPEG_END)
        if image.format == "PNG":
            image.verify()  # the checksums
            return True
    return False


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
        check_size(image.width, image.height, source)
        yield image


def strips(values: NDArray[Any]) -> list[slice]:
    """Bands of rows that fit in the cache."""
    height, width = values.shape[:2]
    step = max(1, _STRIP_PIXELS // max(width, 1))
    return [slice(top, min(top + step, height)) for top in range(0, height, step)]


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


def check_size(width: int, height: int, source: object) -> None:
    if width * height > MAX_PIXELS:
        raise ImageError(f"{name_of(source)}: at {width}×{height}, it is over the limit of {MAX_PIXELS:,} pixels")


def _orientation(image: Image.Image) -> int:
    exif = image.info.get("exif")
    return exif_orientation(exif) if isinstance(exif, bytes) else 1


def _header(image: Any, *, from_file: bool) -> Header:
    (width, height), orientation = image.size, _orientation(image)
    if from_file and image.format == "TIFF" and (tag := image.tag_v2.get(ORIENTATION_TAG)) in range(1, 9):
        width, height, orientation = image.tag_v2[WIDTH_TAG], image.tag_v2[HEIGHT_TAG], int(tag)
    return displayed(width, height, orientation, image.mode in _DEEP_MODES or (from_file and _has_deep_colour(image)))


def _values(image: Image.Image) -> NDArray[Any]:
    if image.width * image.height < _LARGE_PIXELS:
        return _plain(image)
    image.load()
    # Strip by strip, because Pillow's own export holds two more copies of the whole image.
    row = _plain(image.crop((0, 0, image.width, 1)))
    values = np.empty((image.height, *row.shape[1:]), row.dtype)
    for rows in strips(values):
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
