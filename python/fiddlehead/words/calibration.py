"""Describes the classes, holds images out, and sets each class's threshold from a trial model's results on them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fiddlehead.classes import ClassInfo, HeldOut
from fiddlehead.datasets import Sample
from fiddlehead.detections import Detections
from fiddlehead.evaluation.matching import IGNORED, match

USUAL_THRESHOLD = 0.5
# The F1 that a threshold must gain for each unit that it lies from the usual one, so that chance does not move it.
PULL = 0.1
THRESHOLDS = np.arange(5, 81) / 100
MIN_IMAGES, MAX_HELD_OUT = 5, 100
# Labels give angles if a tenth of them lie further than this many degrees from upright.
UPRIGHT = 5
POOR = 0.5
POOR_ADVICE = (
    "Its held-out boxes are poor, though its mask may serve. The usual causes are too few images, objects that touch "
    "or are tiny, and sliding windows, which only place objects roughly. For a rigid shape, try method='ferns'."
)


def describe_classes(samples: Sequence[Sample], rotations: bool) -> list[ClassInfo]:
    """What the labels alone tell of each class."""
    objects = Detections.concatenate(sample.objects[~sample.objects.difficult] for sample in samples)
    infos = []
    for name in sorted(set(objects.labels.tolist())):
        own = objects[objects.labels == name]
        low, high = np.percentile(own.sizes, [2, 98]).tolist()
        width, height = np.maximum(own.boxes[:, 2:4], 1).T
        info = ClassInfo(
            name=name,
            examples=len(own),
            sizes=(low, high),
            min_size=max(0.8 * low, 1.0),
            min_score=USUAL_THRESHOLD,
            aspect=float(np.clip(np.median(width / height), 1e-3, 1e3)),
            # A blob has an axis but no front.
            symmetry=180,
            oriented=rotations and bool(np.mean(abs((own.boxes[:, 4] + 180) % 360 - 180) > UPRIGHT) >= 0.1),
            advice=("No images were held out, so its threshold is not calibrated.",),
        )
        infos.append(info)
    return infos


def hold_out(samples: Sequence[Sample], share: float, seed: int) -> tuple[list[Sample], list[Sample]]:
    """The samples to learn from and those to hold out. Every class stays in most of the images that it was in."""
    classes = [set(sample.objects.labels[~sample.objects.difficult].tolist()) for sample in samples]
    totals = Counter(name for names in classes for name in names)
    wanted = min(round(share * len(samples)), MAX_HELD_OUT) if len(samples) >= MIN_IMAGES else 0
    taken: Counter[str] = Counter()
    held: set[int] = set()
    for index in np.random.default_rng(seed).permutation(len(samples)).tolist():
        if len(held) < wanted and all(2 * (taken[name] + 1) <= totals[name] for name in classes[index]):
            held.add(index)
            taken.update(classes[index])
    return [one for i, one in enumerate(samples) if i not in held], [samples[index] for index in sorted(held)]


def calibrate(classes: Sequence[ClassInfo], found: Sequence[Detections], samples: Sequence[Sample]) -> list[ClassInfo]:
    """The classes with their thresholds and held-out figures, given every candidate in each held-out sample."""
    everything = Detections.concatenate(found)
    partners = np.concatenate([match(*both) for both in zip(found, samples, strict=True)])
    labelled = Counter(name for one in samples for name in one.objects.labels[~one.objects.difficult].tolist())

    def calibrated(info: ClassInfo) -> ClassInfo:
        objects = labelled[info.name]
        if not objects:
            return replace(info, advice=("No held-out image shows it, so its threshold is not calibrated.",))
        own = (everything.labels == info.name) & (partners != IGNORED)
        accepted = everything.scores[own] >= THRESHOLDS[:, None]
        reported, hits = accepted.sum(axis=1), (accepted & (partners[own] >= 0)).sum(axis=1)
        best = np.argmax(2 * hits / (reported + objects) - PULL * abs(THRESHOLDS - USUAL_THRESHOLD))
        precision, recall = float(hits[best] / max(reported[best], 1)), float(hits[best] / objects)
        return replace(
            info,
            min_score=float(THRESHOLDS[best]),
            held_out=HeldOut(objects=objects, precision=precision, recall=recall),
            advice=(POOR_ADVICE,) if min(precision, recall) < POOR else (),
        )

    return [calibrated(info) for info in classes]
