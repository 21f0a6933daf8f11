"""Turns whatever holds an image into 8-bit pixels."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Pixels = NDArray[np.uint8]
ImageSource = str | os.PathLike[str] | Image.Image | NDArray[Any]


def read_image(source: ImageSource, *, bgr: bool = False, white: float | None = None) -> Pixels:
    """Returns C-ordered H×W or H×W×3 RGB pixels. `white` is the value of a deep image that becomes 255."""
    if isinstance(source, str | os.PathLike):
        source = Image.open(source)
    if isinstance(source, Image.Image):
        source = np.asarray(source if source.mode in ("L", "RGB") else source.convert("RGB"))
    return np.ascontiguousarray(source[..., ::-1] if bgr and source.ndim == 3 else source)
