"""Turns the pages that a reader filled into samples."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fiddlehead.datasets.page import ROW_LENGTH, Page, clockwise
from fiddlehead.datasets.problems import counted
from fiddlehead.datasets.regions import Polygons, Region
from fiddlehead.datasets.sample import Sample
from fiddlehead.detections import Detections, Floats, boxes_from_corners
from fiddlehead.errors import DatasetError
from fiddlehead.images import name_of, turned


def assemble(pages: Sequence[Page], note: Callable[[str], None]) -> list[Sample]:
    _settle_polygons(pages, note)
    if count := sum(page.counter_clockwise for page in pages):
        note(f"counter-clockwise corners in {counted(count, 'box')}: the first was taken as the object's top-left")
    starts = [0, *accumulate(len(page.names) for page in pages)]
    rows = np.fromiter(chain.from_iterable(page.rows for page in pages), float).reshape(-1, ROW_LENGTH)
    fitted = [start + index for start, page in zip(starts, pages, strict=False) for index in page.corners]
    corners = np.fromiter(chain.from_iterable(points for page in pages for points in page.corners.values()), float)
    rows[fitted, :5] = boxes_from_corners(corners.reshape(-1, 4, 2))
    oriented, masked = bool(rows[:, 4].any()), any(page.regions for page in pages)
    samples = []
    for page, start, end in zip(pages, starts, starts[1:], strict=False):
        assert page.header, "an image without a header is a problem, and problems are raised before this"
        orientation = page.header.orientation if page.stored else 1
        mask = ignore = None
        if page.regions or (masked and len(page.names) == sum(index >= 0 for index in page.ignored)):
            mask = partial(_paint, page.image, page.width, page.height, orientation, _regions(page, rows[start:end]))
        if page.ignored:
            ignored = dict(enumerate(page.ignored.values()))
            ignore = partial(_paint, page.image, page.width, page.height, orientation, ignored)
        if orientation != 1:
            _turn(rows[start:end], page, orientation, oriented)
        sample = Sample(page.image, partial(_objects, rows[start:end], page.names), mask=mask, ignore=ignore)
        sample.size = page.header[:2]
        samples.append(sample)
    return samples


def _settle_polygons(pages: Sequence[Page], note: Callable[[str], None]) -> None:
    """Where most of a class's polygons are rectangles, they were drawn as oriented boxes."""
    votes: Counter[str] = Counter()
    for page in pages:
        for index, points in page.polygons.items():
            votes[page.names[index]] += 1 if points else -1
    upright = 0
    for page in pages:
        for index, points in page.polygons.items():
            if points and votes[page.names[index]] > 0:
                page.corners[index] = clockwise(points)
                page.counter_clockwise += page.corners[index] is not points
            else:
                upright += 1
    if upright:
        note(f"no angle in {counted(upright, 'polygon')}: each has the upright box around it")


def _objects(rows: Floats, names: list[str]) -> Detections:
    scores, mirrored, truncated, difficult = rows[:, 5:].T
    return Detections(
        boxes=rows[:, :5], scores=scores, labels=names, mirrored=mirrored, truncated=truncated, difficult=difficult
    )


def _regions(page: Page, rows: Floats) -> dict[int, Region]:
    """Each object's region. Among outlined objects, one that has only a box fills it."""
    boxed = [index for index in range(len(rows)) if index not in page.regions and index not in page.ignored]
    if not boxed:
        return page.regions
    outlines = Detections(boxes=rows[boxed, :5]).corners.reshape(-1, 1, 8).tolist()
    return dict(zip(boxed, map(Polygons, outlines), strict=True)) | page.regions


def _paint(image: object, width: int, height: int, orientation: int, regions: dict[int, Region]) -> NDArray[Any]:
    canvas = np.zeros((height, width), np.int32)
    try:
        for index, region in regions.items():
            region.paint(canvas, index + 1)
    except (ValueError, OverflowError) as error:
        raise DatasetError(f"the labels of {name_of(image)}: {error}") from error
    return np.ascontiguousarray(turned(canvas, orientation))


def _turn(rows: Floats, page: Page, orientation: int, oriented: bool) -> None:
    """Moves boxes from the stored pixels to the displayed ones, as `images.turned` moves the pixels."""
    assert page.header
    if orientation >= 5:
        rows[:, :2] = rows[:, 1::-1].copy()
        if oriented:
            rows[:, 4] = 270 - rows[:, 4]
        else:
            rows[:, 2:4] = rows[:, 3:1:-1].copy()
    if orientation in (2, 3, 6, 7):
        rows[:, 0], rows[:, 4] = page.header.width - rows[:, 0], -rows[:, 4]
    if orientation in (3, 4, 7, 8):
        rows[:, 1], rows[:, 4] = page.header.height - rows[:, 1], (180 - rows[:, 4]) * oriented
