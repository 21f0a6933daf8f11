"""Cuts a turned rectangle out of an image."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fiddlehead.errors import FiddleheadError
from fiddlehead.images import Pixels

MAX_PATCH_PIXELS = 1 << 28
BICUBIC_REACH = 2


def upright_patch(pixels: Pixels, corners: NDArray[np.float64], size: tuple[int, int] | None = None) -> Pixels:
    """The rectangle with these four corners, clockwise from its top-left, at its own size or at (width, height)."""
    sides = corners[[1, 3]] - corners[0]
    lengths = np.hypot(*sides.T)
    width, height = size or (max(1, round(length)) for length in lengths.tolist())
    if min(width, height) < 1 or width * height > MAX_PATCH_PIXELS:
        raise FiddleheadError(f"a crop has from 1 to {MAX_PATCH_PIXELS} pixels, not {width}×{height}")
    # Sampling skips pixels where it shrinks, so they are averaged first.
    shrink = int(np.clip(min(lengths / (width, height)), 1, max(1, *pixels.shape[:2])))
    reach = corners.min(axis=0) - BICUBIC_REACH * shrink, corners.max(axis=0) + (BICUBIC_REACH + 1) * shrink
    (left, top), (right, bottom) = np.clip(reach, 0, pixels.shape[1::-1]).astype(int)
    if left == right or top == bottom:
        return np.zeros((height, width, *pixels.shape[2:]), np.uint8)
    window = Image.fromarray(pixels[top:bottom, left:right]).reduce(shrink)
    mapping = np.column_stack([sides[0] / width, sides[1] / height, corners[0] - (left, top)]) / shrink
    # Rounding keeps quarter turns exact.
    coefficients = mapping.round(9).ravel().tolist()
    return np.array(window.transform((width, height), Image.Transform.AFFINE, coefficients, Image.Resampling.BICUBIC))
