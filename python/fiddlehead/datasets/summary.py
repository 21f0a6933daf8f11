"""Counts, sizes and angles per class, and the signs of a labelling mistake."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fiddlehead.datasets.sample import Sample
from fiddlehead.detections import Detections, Floats
from fiddlehead.phrases import counted, some_of
from fiddlehead.tables import Table

FEW_OBJECTS = 10
SMALL_SIZE = 12
ELONGATED = 1.5


@dataclass(frozen=True, kw_only=True)
class ClassSummary:
    """The labels of one class."""

    name: str
    objects: int
    images: int
    difficult: int
    sizes: tuple[float, float, float]
    """The smallest, median and largest √(width·height)."""
    aspect: float
    """The median of width / height."""
    angles: tuple[float, float]
    """The narrowest arc that holds every heading, clockwise from the first angle to the second."""
    problems: tuple[str, ...]


def summarise(samples: Sequence[Sample]) -> list[ClassSummary]:
    """One summary for each class, by name."""
    objects = Detections.concatenate(sample.objects for sample in samples)
    images = np.repeat(np.arange(len(samples)), [len(sample.objects) for sample in samples])
    order = np.argsort(objects.labels, kind="stable")
    names, starts = np.unique(objects.labels[order], return_index=True)
    spellings: dict[str, list[str]] = {}
    for name in names.tolist():
        spellings.setdefault(_letters(name), []).append(name)
    summaries = []
    for name, rows in zip(names.tolist(), np.split(order, starts[1:]), strict=False):
        own = objects[rows]
        problems = _problems(own, images[rows], samples)
        if others := [other for other in spellings[_letters(name)] if other != name]:
            problems.append(f"its name is nearly that of {some_of(others)}")
        summaries.append(
            ClassSummary(
                name=name,
                objects=len(own),
                images=len(np.unique(images[rows])),
                difficult=int(own.difficult.sum()),
                sizes=tuple(np.percentile(own.sizes, [0, 50, 100]).tolist()),
                aspect=float(np.median(_aspects(own))),
                angles=_arc(own.boxes[:, 4]),
                problems=tuple(problems),
            )
        )
    return summaries


def table(classes: Sequence[ClassSummary]) -> Table:
    header = ["class", "objects", "images", "difficult", "smallest", "median", "largest", "width/height", "angles"]
    rows = [
        [
            one.name,
            *(f"{figure:,.0f}" for figure in (one.objects, one.images, one.difficult)),
            *(f"{size:,.0f} px" for size in one.sizes),
            f"{one.aspect:.2f}",
            _arc_in_words(*one.angles),
        ]
        for one in classes
    ]
    return Table(header, rows)


def _arc_in_words(first: float, last: float) -> str:
    if last - first < 0.5:
        return f"{first:.0f}°" if round(first) % 360 else "upright"
    return "all round" if last - first > 270 else f"{first:.0f}° to {last:.0f}°"


def _letters(name: str) -> str:
    return "".join(character for character in name.casefold() if character not in " -_")


def _aspects(objects: Detections) -> Floats:
    width, height = np.maximum(objects.boxes[:, 2:4], 1e-9).T
    return np.asarray(width / height)


def _arc(angles: Floats) -> tuple[float, float]:
    angles = np.sort(angles)
    widest_gap = int(np.diff(angles, prepend=angles[-1] - 360).argmax())
    first, last = float(angles[widest_gap]), float(angles[widest_gap - 1])
    return first - 360 * (first > last), last


def _problems(objects: Detections, images: NDArray[np.intp], samples: Sequence[Sample]) -> list[str]:
    def among(chosen: NDArray[np.bool_]) -> str:
        names = [str(samples[index].path or f"sample {index}") for index in np.unique(images[chosen]).tolist()]
        return f"{counted(int(chosen.sum()), 'box')} in {some_of(names, 2)}"

    problems = []
    if (usable := int((~objects.difficult).sum())) < FEW_OBJECTS:
        problems.append(f"only {counted(usable, 'object')} to learn from")
    if (small := objects.sizes < SMALL_SIZE).any():
        problems.append(f"smaller than {SMALL_SIZE} pixels: {among(small)}")
    repeated = np.ones(len(objects), bool)
    repeated[np.unique(np.column_stack([images, objects.boxes.round()]), axis=0, return_index=True)[1]] = False
    if repeated.any():
        problems.append(f"labelled twice: {among(repeated)}")
    first, last = _arc(objects.boxes[:, 4])
    if first == last == 0:
        return problems
    wide, tall = _aspects(objects) > ELONGATED, _aspects(objects) < 1 / ELONGATED
    if wide.any() and tall.any():
        odd, shape = (tall, "tall where most are wide") if wide.sum() > tall.sum() else (wide, "wide, unlike the rest")
        problems.append(f"{shape}, so the first corner may not be the object's own top-left: {among(odd)}")
    if usable >= FEW_OBJECTS and 1 < last - first <= 2 * np.pi and max(-first, last) <= 2 * np.pi:
        problems.append("every angle is within 6.3° of upright: if the objects are not, the angles are in radians")
    elif usable >= 2 * FEW_OBJECTS and 150 < last - first <= 181:
        problems.append("the angles span half a turn, so they may give each object's axis but not its front")
    return problems
