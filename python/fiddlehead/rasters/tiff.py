"""Reads parts of a TIFF through rasterio."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fiddlehead.errors import ImageError
from fiddlehead.extras import require
from fiddlehead.images import Pixels, read_image, white_of
from fiddlehead.rasters.windows import CORE, Bounds

MAX_TIFF_PIXELS = 10**12
MAX_WINDOW_PIXELS = 2**28
# GDAL would keep 5% of the machine's memory.
CACHE_BYTES = 64 << 20


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    """A rasterio dataset. GDAL's errors, now or while it is read, become `ImageError`s."""
    rasterio = require("rasterio", "tiff")
    warnings.filterwarnings("ignore", category=rasterio.errors.NotGeoreferencedWarning)
    try:
        # With the driver named and the path absolute, GDAL takes neither for a link to somewhere else.
        with rasterio.Env(GDAL_CACHEMAX=CACHE_BYTES), rasterio.open(path.absolute(), driver="GTiff") as dataset:
            yield dataset
    except (rasterio.errors.RasterioError, UnicodeError) as error:
        raise ImageError(f"{path}: cannot be read: {error.__cause__ or error}") from error


class Tiff:
    """A TIFF's first image. It holds no open file, so threads and other processes can share it."""

    def __init__(self, path: Path, white: float | None = None) -> None:
        """Without `white`, a deep image is read through once, so that every window has the same brightness."""
        self.path = path.absolute()
        with opened(path) as dataset:
            self.size: tuple[int, int] = dataset.width, dataset.height
            dtype = dataset.dtypes[0]
            if dataset.width * dataset.height > MAX_TIFF_PIXELS:
                raise ImageError(f"{path}: {dataset.width}×{dataset.height} is over {MAX_TIFF_PIXELS:,} pixels")
            if np.prod(dataset.block_shapes[0]) * dataset.count > 4 * MAX_WINDOW_PIXELS:
                raise ImageError(f"{path}: its strips or tiles are too large to read: save it with smaller tiles")
            if dtype.startswith("complex"):
                raise ImageError(f"{path}: its pixels are complex numbers: save their magnitude")
            roles = [role.name for role in dataset.colorinterp]
            self.bands = _bands_to_read(roles)
            self.palette = None
            if roles[0] == "palette":
                self.palette = np.array([colour[:3] for _, colour in sorted(dataset.colormap(1).items())], np.uint8)
        self.white = white
        if white is None and dtype != "uint8" and self.palette is None:
            self.white = white_of(self._largest(), np.dtype(dtype))

    def read(self, bounds: Bounds, shrink: int = 1) -> tuple[Pixels, NDArray[np.bool_]]:
        """The pixels within `bounds` and which of them hold data."""
        values, valid = self._values(bounds, shrink)
        if self.palette is not None:
            return self.palette[values[..., 0]], valid
        return read_image(values, white=self.white), valid

    def _values(self, bounds: Bounds, shrink: int = 1) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        left, top, right, bottom = bounds
        window = (top, bottom), (left, right)
        shape = -((top - bottom) // shrink), -((left - right) // shrink)
        with opened(self.path) as dataset:
            values = np.empty((*shape, len(self.bands)), dataset.dtypes[0])
            # GDAL fills a strided view, which saves interleaving the bands afterwards.
            dataset.read(self.bands, window=window, out=values.transpose(2, 0, 1))
            flags = {flag.name for flag in dataset.mask_flag_enums[self.bands[0] - 1]}
            if "all_valid" in flags:
                valid = np.broadcast_to(True, shape)
            elif "nodata" in flags:
                # GDAL's own mask would decode every band again.
                valid = np.logical_or.reduce([band != dataset.nodata for band in values.transpose(2, 0, 1)])
            else:
                valid = dataset.read_masks(self.bands[0], window=window, out_shape=shape) > 0
        if values.dtype.kind == "f":
            valid = valid & np.isfinite(values).all(axis=2)
        if values.dtype != np.uint8 and self.palette is None:
            # A deep image's no-data value lies far outside the range of its pixels.
            values[~valid] = 0
        return values, valid

    def _largest(self) -> float:
        width, height = self.size
        corners = product(range(0, height, CORE), range(0, width, CORE))
        return max(
            float(self._values((x, y, min(x + CORE, width), min(y + CORE, height)))[0].max()) for y, x in corners
        )


def _bands_to_read(roles: list[str]) -> list[int]:
    """The bands marked red, green and blue, or else the first three, or else the first. GDAL counts from 1."""
    colours = ("red", "green", "blue")
    if set(colours) <= set(roles):
        return [roles.index(colour) + 1 for colour in colours]
    return [1, 2, 3] if len(roles) - roles.count("alpha") >= 3 else [1]
