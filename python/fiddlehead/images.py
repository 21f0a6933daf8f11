"""Turns a file, a PIL image or an array of any depth into 8-bit pixels."""

import io
import os
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import DTypeLike, NDArray
from PIL import Image

from fiddlehead.decoding import ImageFile, check_size, decode, decode_header, is_whole, name_of, strips
from fiddlehead.errors import ImageError
from fiddlehead.image_headers import Header

Pixels = NDArray[np.uint8]
ImageSource = ImageFile | Image.Image | NDArray[Any]

_WHITES = (255, 1023, 4095, 16383, 65535)
# Resampling overshoots, so a float image may pass its white, or its black, by this share.
_OVERSHOOT = 0.25


def read_image(source: ImageSource, *, bgr: bool = False, white: float | None = None) -> Pixels:
    """Returns C-ordered H×W or H×W×3 RGB pixels. An array that is already so is returned itself.

    `bgr` says that an array's channels are in OpenCV's order. `white` is the value of a deep image that becomes 255;
    without it, the image's own largest value decides.
    """
    values = read_values(source)
    if values.dtype != np.uint8:
        values = _to_8_bits(values, white, name_of(source))
    if bgr and values.ndim == 3 and not _is_pillows(source):
        return _swapped(values)
    return np.ascontiguousarray(values)


def read_values(source: ImageSource) -> NDArray[Any]:
    """The H×W or H×W×3 values at their own depth, without alpha, in any memory order."""
    return decode(source) if _is_pillows(source) else _checked_array(source)


def read_header(source: ImageSource) -> Header:
    """Decodes no pixels."""
    if _is_pillows(source):
        return decode_header(source)
    values = _checked_array(source)
    return Header(values.shape[1], values.shape[0], 1, values.dtype not in (np.uint8, np.bool_))


def image_size(source: ImageSource) -> tuple[int, int]:
    """The width and height of what `read_image` would return."""
    return read_header(source)[:2]


def check_image(source: ImageSource) -> None:
    """Refuses an image that is unreadable or has no pixels. A file that is plainly whole is not decoded."""
    if not (_is_pillows(source) and is_whole(source)) and not read_image(source).size:
        raise ImageError(f"{name_of(source)}: has no pixels")


def white_of(largest: float, dtype: DTypeLike) -> float:
    """The value that means white in an image whose largest value is `largest`: 1, or that of 8 to 16 bits."""
    if np.dtype(dtype).kind != "f":
        return float(next((white for white in _WHITES if largest <= white), largest))
    if 0 < largest < 0.02 or 1 + _OVERSHOOT < largest < 16:
        return float(largest)
    return float(next((white for white in (1, *_WHITES) if largest <= white * (1 + _OVERSHOOT)), largest))


def white_in(values: NDArray[Any]) -> float:
    return white_of(_extremes(values)[1], values.dtype)


def _is_pillows(source: object) -> TypeGuard[ImageFile | Image.Image]:
    return isinstance(source, str | os.PathLike | io.IOBase | Image.Image)


def _checked_array(source: Any) -> NDArray[Any]:
    if not hasattr(source, "__array__"):
        raise ImageError(f"an image is a path, a PIL image or an array, not a value of type {type(source).__name__}")
    values = np.asarray(source)
    if values.dtype.kind not in "buif":
        raise ImageError(f"an image array holds integers or floats, not {values.dtype}")
    if values.ndim != 2 and (values.ndim != 3 or not 1 <= values.shape[2] <= 4):
        advice = ": put the channels last" if values.ndim == 3 and values.shape[0] <= 4 else ""
        raise ImageError(f"an image array is H×W or H×W×3, but this one's shape is {values.shape}{advice}")
    check_size(values.shape[1], values.shape[0], None)
    if values.ndim == 2 or values.shape[2] == 3:
        return values
    return values[..., :3] if values.shape[2] == 4 else values[..., 0]


def _swapped(values: Pixels) -> Pixels:
    # Three long copies are four times as quick as numpy's loop over a reversed last axis.
    swapped = np.empty(values.shape, np.uint8)
    for rows in strips(values):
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
        for rows in strips(values):
            scaled = np.multiply(values[rows], 255 / white, dtype=np.float32)
            scaled += 0.5
            pixels[rows] = np.fmin(np.fmax(scaled, 0, out=scaled), 255, out=scaled)  # fmax makes NaN black
    return pixels
