"""The figures of an evaluation, from the matches in each image. A figure with nothing to measure is NaN."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fiddlehead.datasets import Sample
from fiddlehead.detections import Detections, Floats
from fiddlehead.evaluation.curves import Curves
from fiddlehead.evaluation.matching import IGNORED, Criterion, Indices
from fiddlehead.evaluation.pixels import PixelFigures
from fiddlehead.phrases import counted
from fiddlehead.tables import Table, Tabular, figure


@dataclass(frozen=True, kw_only=True, eq=False)
class ImageMatches:
    """What became of each detection in one image. The arrays run parallel to `found`."""

    sample: Sample
    objects: Detections
    """The sample's objects, with those of other classes or outside the region searched marked `difficult`."""
    found: Detections
    """Every candidate, whatever its score, best first."""
    accepted: NDArray[np.bool_]
    """Whether it is reported at the threshold."""
    partners: Indices
    """The index of the object that it found, or `FALSE_ALARM`, or `IGNORED`."""
    partners_any_class: Indices
    heading_errors: Floats


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Figures(Tabular):
    """How one class fared, or all together."""

    objects: int
    hits: int
    false_alarms: int
    precision: float
    """At the threshold, like `recall`, `hits`, `false_alarms` and `count_error`. It is 0 if nothing is reported."""
    recall: float
    eer: float
    ap: float
    heading_error: float
    """The median of `heading_errors`."""
    count_error: float
    """The mean over images of the difference between how many objects are reported and how many there are."""
    heading_errors: Floats
    """In degrees modulo the class's symmetry, for each match at any score whose heading has a meaning."""
    curves: Curves

    def cells(self) -> list[object]:
        rates = map(figure, (self.precision, self.recall, self.eer, self.ap))
        errors = figure(self.heading_error, "{:.2f}°"), figure(self.count_error, "{:.2f}")
        return [self.objects, self.objects - self.hits, self.false_alarms, *rates, *errors]

    def blocks(self) -> list[str | Table]:
        return [Table(FIGURE_NAMES, [self.cells()], left=0)]

    def to_dict(self) -> dict[str, Any]:
        """The figures under their own names, ready for JSON, with None for NaN."""
        return {one.name: _plain(getattr(self, one.name)) for one in fields(self) if one.name != "images"}


FIGURE_NAMES = ["objects", "missed", "false alarms", "precision", "recall", "EER", "AP", "heading error", "count error"]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Evaluation(Figures):
    """The figures pooled over all classes, except `ap`, which is their mean, and each class's own in `per_class`."""

    eer_any_class: float
    """The EER when a detection may match an object of any class."""
    per_class: dict[str, Figures]
    thresholds: dict[str, float]
    confusion: dict[str, dict[str, int]]
    """For each labelled class, how many of its objects are reported as each class."""
    outside_sizes: int
    """How many objects lie outside the sizes searched. Those that are not found count as misses."""
    criterion: Criterion
    pixels: PixelFigures | None
    notes: list[str]
    images: list[ImageMatches]

    def table(self) -> Table:
        rows = [[name, *figures.cells()] for name, figures in self.per_class.items()]
        return Table(["class", *FIGURE_NAMES], rows if len(rows) == 1 else [*rows, ["all", *self.cells()]])

    def blocks(self) -> list[str | Table]:
        rule = "rotated IoU ≥ 0.5" if self.criterion == "iou" else "the UIUC criterion"
        blocks: list[str | Table] = [
            f"Evaluation on {counted(len(self.images), 'image')}, matched by {rule}",
            self.table(),
        ]
        if len(self.per_class) > 1:
            blocks.append(f"EER ignoring the class: {figure(self.eer_any_class)}")
        if self.pixels:
            blocks += ["", self.pixels.table()]
        return [*blocks, *self.notes]


def _plain(value: Any) -> Any:
    match value:
        case Figures():
            return value.to_dict()
        case PixelFigures():
            return _plain(asdict(value))
        case Curves():
            return {name: _plain(getattr(value, name)) for name in ("thresholds", "precision", "recall")}
        case dict():
            return {key: _plain(item) for key, item in value.items()}
        case np.ndarray():
            return [_plain(item) for item in value.tolist()]
        case float() if math.isnan(value):
            return None
    return value


class _Pool:
    """The detections and objects of all images, as flat arrays."""

    def __init__(self, images: Sequence[ImageMatches]) -> None:
        self.image_count = len(images)
        self.found = Detections.concatenate(image.found.replace(contours=None) for image in images)
        self.objects = Detections.concatenate(image.objects for image in images)
        self.found_in = np.repeat(np.arange(len(images)), [len(image.found) for image in images])
        self.objects_in = np.repeat(np.arange(len(images)), [len(image.objects) for image in images])
        self.accepted, self.partners, self.partners_any_class, self.heading_errors = (
            np.concatenate([getattr(image, name) for image in images])
            for name in ("accepted", "partners", "partners_any_class", "heading_errors")
        )

    def measure(self, name: str | None = None, *, any_class: bool = False) -> Figures:
        partners = self.partners_any_class if any_class else self.partners
        judged, wanted = partners != IGNORED, ~self.objects.difficult
        if name is not None:
            judged, wanted = judged & (self.found.labels == name), wanted & (self.objects.labels == name)
        reported = judged & self.accepted
        objects, detections, hits = (int(rows.sum()) for rows in (wanted, reported, reported & (partners >= 0)))
        curves = Curves.of(self.found.scores[judged], partners[judged] >= 0, objects)
        errors = self.heading_errors[judged & ~np.isnan(self.heading_errors)]
        surplus = np.bincount(self.found_in[reported], minlength=self.image_count)
        surplus -= np.bincount(self.objects_in[wanted], minlength=self.image_count)
        return Figures(
            objects=objects,
            hits=hits,
            false_alarms=detections - hits,
            precision=hits / max(detections, 1),
            recall=hits / (objects or math.nan),
            eer=curves.eer,
            ap=curves.ap,
            heading_error=float(np.median(errors)) if len(errors) else math.nan,
            count_error=float(np.abs(surplus).mean()),
            heading_errors=errors,
            curves=curves,
        )


def _confusion(images: Sequence[ImageMatches]) -> dict[str, dict[str, int]]:
    counts: dict[str, Counter[str]] = {}
    for image in images:
        rows = image.accepted & (image.partners_any_class >= 0)
        labelled = image.objects.labels[image.partners_any_class[rows]]
        for truth, answer in zip(labelled.tolist(), image.found.labels[rows].tolist(), strict=True):
            counts.setdefault(truth, Counter())[answer] += 1
    return {name: dict(sorted(counts[name].items())) for name in sorted(counts)}


def summarise(
    images: list[ImageMatches],
    thresholds: Mapping[str, float],
    *,
    outside_sizes: int,
    criterion: Criterion,
    pixels: PixelFigures | None,
    notes: list[str],
) -> Evaluation:
    """Measures the classes that `thresholds` names, in one image or more."""
    pool = _Pool(images)
    per_class = {name: pool.measure(name) for name in thresholds}
    areas = [figures.ap for figures in per_class.values() if figures.objects]
    return Evaluation(
        **vars(replace(pool.measure(), ap=float(np.mean(areas)) if areas else math.nan)),
        eer_any_class=pool.measure(any_class=True).eer,
        per_class=per_class,
        thresholds=dict(thresholds),
        confusion=_confusion(images),
        outside_sizes=outside_sizes,
        criterion=criterion,
        pixels=pixels,
        notes=notes,
        images=images,
    )
