"""Runs a model over labelled images, or takes anyone's detections, and scores the result."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from fiddlehead.classes import SYMMETRY_DEGREES, ClassInfo
from fiddlehead.config import refuse, setting
from fiddlehead.datasets import Dataset, Sample
from fiddlehead.detections import Detections
from fiddlehead.errors import FiddleheadError
from fiddlehead.evaluation.matching import Criterion, heading_errors, pair
from fiddlehead.evaluation.pixels import score_pixels
from fiddlehead.evaluation.results import Evaluation, ImageMatches, summarise
from fiddlehead.images import ImageSource
from fiddlehead.model import Model, OnProgress, checked_samples
from fiddlehead.phrases import some_of
from fiddlehead.search import Search

Symmetry = int | Literal["none", "round"]


@runtime_checkable
class Segmenter(Protocol):
    """A model that gives masks."""

    @property
    def mask_threshold(self) -> float: ...

    def segment(self, image: ImageSource) -> NDArray[Any]: ...


@dataclass(frozen=True, kw_only=True)
class Scoring(Search):
    """The options of `evaluate`: those of `detect`, and how to judge."""

    criterion: Criterion | None = setting(
        None, "When a detection matches an object. By default, at rotated IoU ≥ 0.5, or by UIUC's own rule on UIUC."
    )
    symmetry: Symmetry | Mapping[str, Symmetry] | None = setting(
        None, "Measure heading errors modulo this many degrees. By default, the model's symmetry.", low=0, high=360
    )

    def period(self, name: str, info: ClassInfo | None) -> int:
        given = self.symmetry.get(name) if isinstance(self.symmetry, Mapping) else self.symmetry
        if given is not None:
            return SYMMETRY_DEGREES[given] if isinstance(given, str) else given
        return 360 if info is None else info.symmetry if info.oriented else 0

    def unbounded(self) -> Search:
        """The same search for every candidate, so that one pass gives the whole curve."""
        return Search(
            min_score=0,
            min_size=self.min_size,
            max_size=self.max_size,
            angles=self.angles,
            region=self.region,
            classes=self.classes,
        )


def _criterion_of(data: Dataset) -> Criterion:
    if data.format != "uiuc":
        return "iou"
    return "uiuc-scale" if data.split == "test-scale" else "uiuc"


def _watched(samples: Sequence[Sample], stage: str, on_progress: OnProgress | None) -> Iterator[Sample]:
    for done, sample in enumerate(samples):
        if on_progress:
            on_progress(stage, done / len(samples))
        yield sample


def _checked_detections(given: object, count: int) -> list[Detections]:
    if isinstance(given, Detections):
        given = [given]
    found: list[Any] = list(given) if isinstance(given, Iterable) else [given]
    if not all(isinstance(one, Detections) for one in found):
        raise FiddleheadError(f"evaluate takes a model, or one Detections for each sample, not {given!r:.60}")
    if len(found) != count:
        raise FiddleheadError(f"there are {count} samples, but detections for {len(found)}")
    return found


def _match_image(
    found: Detections, sample: Sample, scoring: Scoring, thresholds: Mapping[str, float], periods: Mapping[str, int]
) -> ImageMatches:
    accepted = found.scores >= [thresholds[name] for name in found.labels]
    if scoring.max_count is not None:
        accepted &= np.cumsum(accepted) <= scoring.max_count
        keep = accepted | (np.arange(len(found)) < scoring.max_count)
        found, accepted = found[keep], accepted[keep]
    objects = sample.objects.replace(difficult=sample.objects.difficult | ~scoring.covers(sample.objects))
    ignore, criterion = sample.ignore, scoring.criterion or "iou"
    partners = pair(found, objects, ignore, criterion=criterion)
    hits = partners >= 0
    errors = np.full(len(found), np.nan)
    symmetry = np.array([periods[name] for name in found.labels[hits]], float)
    errors[hits] = heading_errors(found.boxes[hits, 4], objects.boxes[partners[hits], 4], symmetry)
    return ImageMatches(
        sample=sample,
        objects=objects,
        found=found,
        accepted=accepted,
        partners=partners,
        partners_any_class=pair(found, objects, ignore, criterion=criterion, any_class=True),
        heading_errors=errors,
    )


def _outside_sizes(images: Sequence[ImageMatches], search: Search, known: Mapping[str, ClassInfo]) -> int:
    wanted = Detections.concatenate(image.objects[~image.objects.difficult] for image in images)
    smallest = [search.min_size or (known[name].min_size if name in known else 0) for name in wanted.labels]
    return int(((wanted.sizes < smallest) | (wanted.sizes > (search.max_size or np.inf))).sum())


def evaluate(
    source: Model[Any] | Iterable[Detections],
    data: Sequence[Sample],
    *,
    on_progress: OnProgress | None = None,
    **options: Any,
) -> Evaluation:
    """Scores a model, or one `Detections` for each sample, against the labels of `data`.

    `options` are those of `Model.detect`, with `criterion` and `symmetry`. Precision and recall are taken at
    `min_score`; the curves, EER and AP use every candidate. `classes` and `region` also narrow the objects that count.
    """
    scoring = Scoring.resolve(options)
    samples = checked_samples(data)
    criterion = scoring.criterion or _criterion_of(samples)
    scoring = replace(scoring, criterion=criterion)
    search = scoring.unbounded()
    labelled = {name for sample in samples for name in sample.objects.labels.tolist()}
    known: Mapping[str, ClassInfo] = {}
    pixels = None
    if isinstance(source, Model):
        known = source.class_info
        answered = set(known)
        refuse(scoring.unknown_classes(source.classes))
        found = [source.find(one.read(source.white), search) for one in _watched(samples, "detecting", on_progress)]
        if isinstance(source, Segmenter):
            maps = ((source.segment(one.read(source.white)), one) for one in _watched(samples, "masks", on_progress))
            pixels = score_pixels(maps, source.mask_threshold)
    else:
        found = _checked_detections(source, len(samples))
        answered = {name for one in found for name in one.labels.tolist()}
        refuse(scoring.unknown_classes(sorted(labelled | answered)))
        found = [search.narrow(one) for one in found]

    names = sorted(labelled | answered if scoring.classes is None else scoring.classes)
    thresholds = {name: scoring.threshold(name, known[name].min_score if name in known else 0.0) for name in names}
    periods = {name: scoring.period(name, known.get(name)) for name in names}
    images = [_match_image(*both, scoring, thresholds, periods) for both in zip(found, samples, strict=True)]

    notes = []
    if outside := _outside_sizes(images, search, known):
        notes.append(f"Objects outside the sizes searched: {outside}. Set min_size or max_size to take them in.")
    if known and (strangers := [name for name in names if name not in known]):
        notes.append(f"The model finds no {some_of(strangers)}: it knows only {some_of(list(known))}.")
    return summarise(images, thresholds, outside_sizes=outside, criterion=criterion, pixels=pixels, notes=notes)
