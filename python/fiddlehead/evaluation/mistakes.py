"""Lists an evaluation's misses and false alarms, worst first, each with its likely cause."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fiddlehead import _core
from fiddlehead.detections import Detections
from fiddlehead.evaluation.matching import FALSE_ALARM
from fiddlehead.evaluation.results import Evaluation, ImageMatches

# From this IoU up, a detection and a label are about the same object.
SAME_OBJECT = 0.2
# A detection is confident if it outscores this share of its class's hits.
CONFIDENT = 0.25


@dataclass(frozen=True)
class Mistake:
    """An object that was not reported, or a detection that found no object."""

    image: int
    subject: Detections
    score: float
    """The detection's, or that of the candidate that came nearest to finding the object."""
    cause: str


@dataclass(frozen=True)
class Mistakes:
    misses: list[Mistake]
    false_alarms: list[Mistake]
    doubtful: list[Mistake]
    """False alarms as confident as real objects, where nothing is labelled. The labels may be at fault."""


def _closest(one: Detections, others: Detections) -> tuple[int, float]:
    """The index and IoU of the box that overlaps `one` most."""
    overlaps = np.append(_core.iou(one.boxes, others.boxes)[0], 0)
    return int(overlaps.argmax()), float(overlaps.max())


def _misses(number: int, image: ImageMatches) -> Iterator[Mistake]:
    missed = ~image.objects.difficult
    missed[image.partners[image.accepted & (image.partners >= 0)]] = False
    strays = image.found[image.accepted & (image.partners < 0)]
    for index in np.flatnonzero(missed):
        one = image.objects[index]
        score = float(image.found.scores[image.partners == index].max(initial=0))
        nearest, overlap = _closest(one, strays)
        if overlap >= SAME_OBJECT and strays.labels[nearest] != one.labels[0]:
            cause = f"reported as {strays.labels[nearest]}"
        elif overlap >= SAME_OBJECT:
            cause = f"the box fits badly (IoU {overlap:.2f})"
        else:
            cause = f"scored only {score:.3f}" if score else f"no candidate; its size is {one.sizes[0]:.0f} px"
        yield Mistake(number, one, score, cause)


def _false_alarm_cause(one: Detections, objects: Detections) -> str | None:
    """What the labelled object under a false alarm says of it, or None if there is none."""
    nearest, overlap = _closest(one, objects)
    if overlap < SAME_OBJECT:
        return None
    if objects.labels[nearest] != one.labels[0]:
        return f"labelled {objects.labels[nearest]}"
    return f"a second or badly fitting box (IoU {overlap:.2f})"


def mistakes(evaluation: Evaluation) -> Mistakes:
    hit_scores = defaultdict(list)
    for image in evaluation.images:
        hits = image.accepted & (image.partners >= 0)
        for name, score in zip(image.found.labels[hits], image.found.scores[hits], strict=True):
            hit_scores[name].append(score)
    confident = {name: np.quantile(scores, CONFIDENT) for name, scores in hit_scores.items()}

    misses, false_alarms, doubtful = list[Mistake](), list[Mistake](), list[Mistake]()
    for number, image in enumerate(evaluation.images):
        misses += _misses(number, image)
        for one in image.found[image.accepted & (image.partners == FALSE_ALARM)]:
            score, cause = float(one.scores[0]), _false_alarm_cause(one, image.objects)
            kind = doubtful if cause is None and score >= confident.get(one.labels[0], np.inf) else false_alarms
            kind.append(Mistake(number, one, score, f"scored {score:.3f}, {cause or 'nothing labelled here'}"))
    return Mistakes(
        sorted(misses, key=lambda miss: miss.score),
        *(sorted(kind, key=lambda alarm: -alarm.score) for kind in (false_alarms, doubtful)),
    )
