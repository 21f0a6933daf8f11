"""Pairs the detections of one image with its labelled objects.

Detections choose best score first. Each takes the closest free object of its class, if one is close enough. One that
finds none, but lies on a `difficult` object or mostly in an ignored region, is neither a hit nor a false alarm.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from fiddlehead import _core
from fiddlehead.datasets import Sample
from fiddlehead.detections import Detections, Floats

Criterion = Literal["iou", "uiuc", "uiuc-scale"]
Indices = NDArray[np.intp]

FALSE_ALARM = -1
IGNORED = -2
MIN_CLOSENESS = 0.5
# Detections go in strips of this many, each against only the objects beside it, so that crowded images stay quick.
STRIP = 64
BOX_GRID = np.stack(np.meshgrid(*[np.linspace(-0.4, 0.4, 5)] * 2), axis=-1).reshape(-1, 2)


def _uiuc_closeness(found: Floats, objects: Floats, *, with_width: bool) -> Floats:
    """1 at an object's centre and width, falling to `MIN_CLOSENESS` on the UIUC database's ellipsoid."""
    tolerance = np.maximum(objects[:, 2:3], 1e-9) * [0.25, 0.1, 0.25 if with_width else np.inf]
    distance: Floats = (((found[:, None, :3] - objects[:, :3]) / tolerance) ** 2).sum(axis=-1)
    return 1 - distance * (1 - MIN_CLOSENESS)


CLOSENESS: dict[str, Callable[[Floats, Floats], NDArray[np.floating]]] = {
    "iou": _core.iou,
    "uiuc": partial(_uiuc_closeness, with_width=False),
    "uiuc-scale": partial(_uiuc_closeness, with_width=True),
}


def _spans(found: Detections) -> tuple[Floats, Floats]:
    """The least and the greatest x that each box could reach, however it is turned."""
    radii = np.hypot(found.boxes[:, 2], found.boxes[:, 3]) / 2
    return found.boxes[:, 0] - radii, found.boxes[:, 0] + radii


def _close_pairs(found: Detections, objects: Detections, criterion: Criterion) -> Iterator[tuple[int, int]]:
    """Each detection with each object that it may match: best detection first, then closest object first."""
    (lefts, rights), (object_lefts, object_rights) = _spans(found), _spans(objects)
    across = np.argsort(found.boxes[:, 0])
    pairs: list[tuple[float, int, float, int]] = []
    for start in range(0, len(found), STRIP):
        strip = across[start : start + STRIP]
        near = np.flatnonzero((object_rights >= lefts[strip].min()) & (object_lefts <= rights[strip].max()))
        closeness = CLOSENESS[criterion](found.boxes[strip], objects.boxes[near])
        rows, columns = np.nonzero(closeness >= MIN_CLOSENESS)
        keys = -found.scores[strip[rows]], strip[rows], -closeness[rows, columns], near[columns]
        pairs += zip(*(key.tolist() for key in keys), strict=True)
    return ((row, column) for _, row, _, column in sorted(pairs))


def _mostly_within(found: Detections, region: NDArray[np.bool_]) -> NDArray[np.bool_]:
    x, y = np.moveaxis(np.floor(found.to_image(BOX_GRID, relative=True)), -1, 0)
    seen = (x >= 0) & (x < region.shape[1]) & (y >= 0) & (y < region.shape[0])
    within = np.zeros_like(seen)
    within[seen] = region[y[seen].astype(int), x[seen].astype(int)]
    return np.asarray(2 * within.sum(axis=1) > seen.sum(axis=1))


def pair(
    found: Detections,
    objects: Detections,
    ignore: NDArray[np.bool_] | None = None,
    *,
    criterion: Criterion = "iou",
    any_class: bool = False,
) -> Indices:
    """For each detection, the index of the object that it found, or `FALSE_ALARM`, or `IGNORED`."""
    partners = np.full(len(found), FALSE_ALARM, np.intp)
    taken = np.zeros(len(objects), bool)
    for row, column in _close_pairs(found, objects, criterion):
        if partners[row] >= 0 or taken[column] or not (any_class or found.labels[row] == objects.labels[column]):
            continue
        taken[column] = not objects.difficult[column]
        partners[row] = column if taken[column] else IGNORED
    if ignore is not None:
        partners[(partners == FALSE_ALARM) & _mostly_within(found, ignore)] = IGNORED
    return partners


def match(found: Detections, sample: Sample, *, criterion: Criterion = "iou", any_class: bool = False) -> Indices:
    """`pair`, for a sample's objects and ignored regions."""
    return pair(found, sample.objects, sample.ignore, criterion=criterion, any_class=any_class)


def heading_errors(found: Floats, labelled: Floats, symmetry: Floats) -> Floats:
    """The turn between headings in degrees, modulo each symmetry. It is NaN where that is 0, for a round object."""
    period = np.where(symmetry > 0, symmetry, np.nan)
    return np.asarray(np.abs((found - labelled + period / 2) % period - period / 2))
