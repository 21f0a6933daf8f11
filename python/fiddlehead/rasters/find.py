"""Searches a TIFF window by window, leaving out what holds no data."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from fiddlehead.detections import Detections
from fiddlehead.errors import ImageError, SettingError
from fiddlehead.rasters.header import WHOLE_PIXELS
from fiddlehead.rasters.tiff import MAX_WINDOW_PIXELS, Tiff
from fiddlehead.rasters.windows import Finder, Tiling, Window, join, split
from fiddlehead.search import Search

LARGEST_BY_DEFAULT = 2
"""A window must hold any object that is sought, so `max_size` defaults to this many times the largest training size."""

PROBES = [(x, y) for x in (-0.3, 0, 0.3) for y in (-0.3, 0, 0.3)]


class Trained(Finder, Protocol):
    white: float | None

    @property
    def class_info(self) -> Mapping[str, Any]: ...


def windows_of(model: Trained, tiff: Tiff, search: Search) -> list[Window]:
    width, height = tiff.size
    if width * height <= WHOLE_PIXELS:
        return [Window((0, 0, width, height), search)]
    if not isinstance(model, Tiling):
        raise ImageError(f"{tiff.path}: only a fern model searches a TIFF of over {WHOLE_PIXELS:,} pixels")
    if search.max_size is None:
        largest = max(model.class_info[name].sizes[1] for name in search.classes or model.class_info)
        search = replace(search, max_size=LARGEST_BY_DEFAULT * max(largest, search.min_size or 0))
    windows = split(model, tiff.size, search)
    if any(window.pixel_count > MAX_WINDOW_PIXELS for window in windows):
        cause = f"max_size {search.max_size:g} needs windows of over {MAX_WINDOW_PIXELS:,} pixels"
        raise SettingError(f"{tiff.path}: {cause}: give a smaller one")
    return windows


def find_in_window(tiff: Tiff, window: Window, model: Finder) -> Detections:
    """The objects in one window that lie mostly on data."""
    pixels, valid = tiff.read(window.bounds)
    if not valid.any():
        return Detections()
    if valid.all():
        return window.find(model, pixels)
    # Detections on no-data must not use up the count.
    found = replace(window, search=replace(window.search, max_count=None)).find(model, pixels)
    probes = (found.to_image(PROBES, relative=True) - window.bounds[:2]).astype(int)
    x, y = np.moveaxis(probes.clip(0, np.array(valid.shape[::-1]) - 1), 2, 0)
    return found[valid[y, x].mean(axis=1) > 0.5][: window.search.max_count]


def find_by_window(model: Trained, path: Any, search: Search) -> Detections:
    """What `search` asks for in the TIFF at `path`, best first."""
    tiff = Tiff(Path(path), model.white)
    windows = windows_of(model, tiff, search)
    # One window is decoded while the other is searched.
    with ThreadPoolExecutor(2) as threads:
        return join(windows, list(threads.map(partial(find_in_window, tiff, model=model), windows)))
