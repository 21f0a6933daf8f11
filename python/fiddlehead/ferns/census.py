"""What the labels alone say: each class's sizes, which objects to learn from, and which images to hold out."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fiddlehead import _core
from fiddlehead.datasets import Sample
from fiddlehead.errors import DatasetError

AVOIDED, EXAMPLE, DETAILED = range(3)
MAX_EXAMPLES = 1000
"""Of one class. All classes together get three times as many."""
MAX_DETAILED = 24
MIN_SIDE = 2.0
MIN_SIZE = 5.0
FAR = 1e7
"""Beyond any image, and far within what the core's floats hold."""
MAX_ASPECT = 50.0

BACKGROUND_PIXELS = 16e6
MAX_SCENES = 150
MAX_EMPTY_SCENES = 600

HELD_OUT_SHARE = 0.25
MAX_HELD_OUT = 60
MIN_IMAGES_TO_HOLD_OUT = 4


def _evenly(indices: NDArray[np.intp], most: int) -> NDArray[np.intp]:
    return indices if len(indices) <= most else indices[np.linspace(0, len(indices) - 1, most).astype(int)]


class Census:
    """Every label of a dataset, in parallel arrays."""

    def __init__(self, samples: Sequence[Sample], seed: int) -> None:
        objects = [sample.objects for sample in samples]
        self.counts = np.array([len(found) for found in objects])
        self.starts = np.concatenate([[0], np.cumsum(self.counts)])
        self.images = np.repeat(np.arange(len(samples)), self.counts)
        self.boxes = np.concatenate([found.boxes for found in objects]).clip(-FAR, FAR)
        labels = np.concatenate([found.labels for found in objects])
        wanted = ~np.concatenate([found.difficult for found in objects])
        self.names: list[str] = sorted(set(labels[wanted].tolist()))

        short, long = np.sort(self.boxes[:, 2:4], axis=1).T
        sized = (short >= MIN_SIDE) & (short * long >= MIN_SIZE**2) & (long <= MAX_ASPECT * short)
        usable = wanted & sized & self._mostly_inside(samples)
        self.classes = np.where(usable, np.searchsorted(self.names, labels), -1)
        """Each label's index in `names`, or -1 where it is difficult or nothing can be learnt from it."""
        self.members = [np.flatnonzero(self.classes == index) for index in range(len(self.names))]
        if empty := [name for name, members in zip(self.names, self.members, strict=True) if not len(members)]:
            raise DatasetError(
                f"nothing to learn for {', '.join(map(repr, empty))}: a box needs a size of {MIN_SIZE:g} pixels,"
                f" sides of {MIN_SIDE:g}, a shape within {MAX_ASPECT:g}:1, and a third of its area in its image."
                " Are the labels in pixels, and of these images?"
            )

        self.skipped = [int(np.count_nonzero(wanted & ~usable & (labels == name))) for name in self.names]
        self.roles = np.full(len(labels), AVOIDED)
        for members in self.members:
            examples = _evenly(members, min(MAX_EXAMPLES, max(30, 3 * MAX_EXAMPLES // len(self.names))))
            self.roles[examples] = EXAMPLE
            self.roles[_evenly(examples, MAX_DETAILED)] = DETAILED
        self.held_out = self._hold_out(np.random.default_rng(seed))
        self.pixels = self._share_pixels()

    def rows(self, image: int) -> slice:
        """Where an image's labels lie in the arrays."""
        return slice(self.starts[image], self.starts[image + 1])

    def sizes(self, index: int) -> tuple[float, float]:
        """The 2nd and 98th percentiles of a class's sizes."""
        low, high = np.percentile(np.sqrt(self.boxes[self.members[index], 2:4].prod(axis=1)), [2, 98])
        return float(low), float(high)

    def log_sides(self, index: int) -> list[list[float]]:
        """The mean and deviation of the log of a class's short side, and of its long side."""
        logs = np.log(np.sort(self.boxes[self.members[index], 2:4], axis=1))
        # The deviation also covers the error of a detected box.
        return [[float(side.mean()), float(np.hypot(side.std(), 0.04))] for side in logs.T]

    def max_overlap(self) -> float:
        """The IoU above which two boxes are one object: a little more than neighbouring labels have."""
        crowded = _evenly(np.flatnonzero(self.counts > 1), 200)
        tables = (_core.iou(*[self.boxes[self.rows(image)][:300]] * 2) for image in crowded)
        nearest = np.concatenate([[0.0], *(np.triu(table, 1).max(axis=0) for table in tables)])
        return float(np.clip(np.percentile(nearest[nearest < 0.8], 99.5) + 0.1, 0.3, 0.6))

    def _mostly_inside(self, samples: Sequence[Sample]) -> NDArray[np.bool_]:
        shares = np.zeros(len(self.boxes))
        for image in np.flatnonzero(self.counts).tolist():
            (width, height), boxes = samples[image].size, self.boxes[self.rows(image)]
            iou = _core.iou(np.array([[width / 2, height / 2, width, height, 0]]), boxes)[0]
            areas = boxes[:, 2] * boxes[:, 3]
            shares[self.rows(image)] = iou / (1 + iou) * (areas + width * height) / np.maximum(areas, 1)
        return shares >= 1 / 3

    def _hold_out(self, random: np.random.Generator) -> NDArray[np.bool_]:
        """A share of the images, such that every class keeps at least half of its examples."""
        held_out = np.zeros(len(self.counts), bool)
        if np.count_nonzero(self.counts) < MIN_IMAGES_TO_HOLD_OUT:
            return held_out
        examples = np.where(self.roles > AVOIDED, self.classes, -1)
        spare = np.bincount(examples + 1, minlength=len(self.names) + 1)[1:] // 2
        for images in (np.flatnonzero(self.counts), np.flatnonzero(self.counts == 0)):
            wanted = min(MAX_HELD_OUT, round(HELD_OUT_SHARE * len(images)))
            for image in random.permutation(images):
                if not wanted:
                    break
                own = np.bincount(examples[self.rows(image)] + 1, minlength=len(spare) + 1)
                if (own[1:] <= spare).all():
                    held_out[image], spare, wanted = True, spare - own[1:], wanted - 1
        return held_out

    def _share_pixels(self) -> NDArray[np.float64]:
        """How many pixels of each image to keep as background. One with no object is all background, and gets more."""
        shares = np.zeros(len(self.counts))
        shares[_evenly(np.flatnonzero(self.counts), MAX_SCENES)] = 1
        shares[_evenly(np.flatnonzero(self.counts == 0), MAX_EMPTY_SCENES)] = 4
        return shares * BACKGROUND_PIXELS / float(shares.sum())
