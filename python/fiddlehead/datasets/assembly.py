"""Turns the pages that a reader filled into samples."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import accumulate, chain, compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fiddlehead.datasets.page import ROW_LENGTH, Page
from fiddlehead.datasets.regions import Polygons, Region
from fiddlehead.datasets.sample import Sample
from fiddlehead.decoding import name_of, turned
from fiddlehead.detections import Detections, Floats, boxes_from_corners
from fiddlehead.errors import DatasetError
from fiddlehead.phrases import counted

Indices = NDArray[np.intp]
# A polygon is a rectangle if no corner is more than 10° from square.
SQUARE = np.sin(np.radians(10))


def assemble(pages: Sequence[Page], note: Callable[[str], None]) -> list[Sample]:
    starts = [0, *accumulate(len(page.names) for page in pages)]
    rows = np.fromiter(chain.from_iterable(page.rows for page in pages), float).reshape(-1, ROW_LENGTH)
    fitted, corners = _gather([page.corners for page in pages], starts)
    drawn, outlines = _polygons_that_are_boxes(pages, starts, note)
    fitted, corners = np.concatenate([fitted, drawn]), np.concatenate([corners, outlines])
    if count := int((_turns(corners).imag.sum(axis=1) < 0).sum()):
        note(f"counter-clockwise corners in {counted(count, 'box')}: the first was taken as the object's top-left")
    rows[fitted, :5] = boxes_from_corners(corners)
    if len(rows) and abs(rows[:, :4]).max() < 1.5:
        example = next(page for page in pages if page.names).label_file
        raise DatasetError(f"{example}: every box is within a pixel of the corner: give pixels, not fractions")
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


def _gather(shapes: Sequence[Mapping[int, Sequence[float] | None]], starts: Sequence[int]) -> tuple[Indices, Floats]:
    """The rows of the objects that have four corners, and those corners, N×4×2."""
    rows = [start + index for start, own in zip(starts, shapes, strict=False) if own for index in own if own[index]]
    values = chain.from_iterable(points for own in shapes if own for points in own.values() if points)
    return np.array(rows, np.intp), np.fromiter(values, float).reshape(-1, 4, 2)


def _turns(corners: Floats) -> NDArray[np.complex128]:
    """At each corner, a complex number whose argument is the angle that the outline turns by, clockwise."""
    points = corners.view(np.complex128)[..., 0]
    sides = np.roll(points, -1, axis=1) - points
    return np.asarray(np.roll(sides, -1, axis=1) * sides.conj())


def _polygons_that_are_boxes(
    pages: Sequence[Page], starts: Sequence[int], note: Callable[[str], None]
) -> tuple[Indices, Floats]:
    """Where most of a class's polygons are rectangles, its four-cornered ones were drawn as oriented boxes."""
    rows, corners = _gather([page.polygons for page in pages], starts)
    totals = Counter(page.names[index] for page in pages for index in page.polygons)
    names = [page.names[index] for page in pages for index, points in page.polygons.items() if points]
    turns = _turns(corners)
    rectangles = Counter(compress(names, (abs(turns.real) < SQUARE * abs(turns)).all(axis=1).tolist()))
    convex = (turns.imag > 0).all(axis=1) | (turns.imag < 0).all(axis=1)
    chosen = convex & np.array([2 * rectangles[name] > totals[name] for name in names], bool)
    if upright := totals.total() - int(chosen.sum()):
        note(f"no angle in {counted(upright, 'polygon')}: each has the upright box around it")
    return rows[chosen], corners[chosen]


def _objects(rows: Floats, names: list[str]) -> Detections:
    scores, mirrored, truncated, difficult = rows[:, 5:].T
    return Detections(
        boxes=rows[:, :5], scores=scores, labels=names, mirrored=mirrored, truncated=truncated, difficult=difficult
    )


def _regions(page: Page, rows: Floats) -> dict[int, Region]:
    """Each object's region. Among outlined objects, one that has only a box fills it."""
    if len(page.regions) == len(rows):
        return page.regions
    boxed = [index for index in range(len(rows)) if index not in page.regions and index not in page.ignored]
    outlines = Detections(boxes=rows[boxed, :5]).corners.reshape(-1, 8).tolist()
    return {index: Polygons([outline]) for index, outline in zip(boxed, outlines, strict=True)} | page.regions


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
