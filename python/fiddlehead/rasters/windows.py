"""Splits the search of one image into windows, and joins their detections.

The windows' cores tile the image. A window is its core plus the model's reach on every side, and starts at a multiple
of the model's alignment, so the model finds in the core what it would find there in the whole image.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Protocol, runtime_checkable

import numpy as np

from fiddlehead import _core
from fiddlehead.detections import Detections
from fiddlehead.images import Pixels
from fiddlehead.search import Search

Bounds = tuple[int, int, int, int]
"""Left, top, right and bottom."""

CORE = 4096
# Two windows can place one centre on different sides of a seam, so cores reach this far over, and doubles are dropped.
SLACK = 8
SAME_OBJECT = 0.5


class Finder(Protocol):
    def find(self, pixels: Pixels, search: Search) -> Detections: ...


@runtime_checkable
class Tiling(Protocol):
    """A model that can search a window, and say what one must hold, which needs `search.max_size`."""

    def reach(self, search: Search) -> int: ...

    def alignment(self, search: Search) -> int: ...

    def find_in_crop(self, pixels: Pixels, search: Search, origin: tuple[int, int]) -> Detections: ...


@dataclass(frozen=True)
class Window:
    bounds: Bounds
    search: Search
    """In the whole image's coordinates."""

    @property
    def pixel_count(self) -> int:
        left, top, right, bottom = self.bounds
        return (right - left) * (bottom - top)

    def crop(self, image: Pixels) -> Pixels:
        left, top, right, bottom = self.bounds
        return image[top:bottom, left:right]

    def find(self, model: Finder, pixels: Pixels) -> Detections:
        """Searches the window's own `pixels`, and answers in the whole image's coordinates."""
        if isinstance(model, Tiling):
            return model.find_in_crop(pixels, self.search, self.bounds[:2])
        return model.find(pixels, self.search)


def split(model: Tiling, size: tuple[int, int], search: Search) -> list[Window]:
    """The windows that `search` needs in an image of this width and height, row by row."""
    reach, alignment = model.reach(search), model.alignment(search)
    # Seams lie where no window has to start early to be aligned.
    core = -(-max(CORE, 2 * reach) // alignment) * alignment
    first_seam = core + reach + SLACK
    # An object that the image's edge cuts can have its centre outside.
    region = search.region or (-reach, -reach, size[0] + reach, size[1] + reach)

    def spans(length: int, low: float, high: float) -> list[tuple[int, int, float, float]]:
        """Along one axis: each window's first and last pixel, and the centres that it answers for."""
        seams = [seam for seam in range(first_seam, length, core) if low < seam < high]
        starts, ends = [low, *(seam - SLACK for seam in seams)], [*(seam + SLACK for seam in seams), high]
        return [
            (max(0, int(start - reach) // alignment * alignment), min(length, int(end) + 1 + reach), start, end)
            for start, end in zip(starts, ends, strict=True)
            if start - reach < length and end + reach > 0
        ]

    return [
        Window((left, top, right, bottom), replace(search, region=(x0, y0, x1, y1)))
        for (top, bottom, y0, y1), (left, right, x0, x1) in product(
            spans(size[1], region[1], region[3]), spans(size[0], region[0], region[2])
        )
    ]


def join(windows: Sequence[Window], parts: Sequence[Detections]) -> Detections:
    """The detections of the whole image, from those of each window."""
    if len(parts) <= 1:
        return Detections.concatenate(parts)
    kept, on_seams = [], Detections()
    for window, found in zip(windows, parts, strict=True):
        edges = np.abs(np.tile(found.boxes[:, :2], 2) - np.array(window.search.region))
        near_seam = np.asarray((edges <= 3 * SLACK).any(axis=1))
        double = near_seam.copy()
        alike = _core.iou(found.boxes[near_seam], on_seams.boxes) > SAME_OBJECT
        double[near_seam] = (alike & (found.labels[near_seam, None] == on_seams.labels)).any(axis=1)
        kept.append(found[~double])
        # Windows come row by row, so those that end above this one have no neighbours left.
        current = on_seams[on_seams.boxes[:, 1] >= window.bounds[1]]
        on_seams = Detections.concatenate([current, found[near_seam & ~double]])
    return Detections.concatenate(kept).best_first()[: windows[0].search.max_count]
