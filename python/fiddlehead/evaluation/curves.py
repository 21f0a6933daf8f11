"""Precision against recall, and the two figures that sum it up."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fiddlehead.detections import Floats


@dataclass(frozen=True)
class Curves:
    """What is reported at each threshold, from the highest down. Equal scores make one point."""

    thresholds: Floats
    detections: NDArray[np.int64]
    hits: NDArray[np.int64]
    objects: int

    @classmethod
    def of(cls, scores: ArrayLike, hits: ArrayLike, objects: int) -> Self:
        """From each detection's score and whether it found one of the `objects`."""
        negated, groups, counts = np.unique(-np.asarray(scores, float), return_inverse=True, return_counts=True)
        found = np.bincount(groups[np.asarray(hits, bool)], minlength=len(counts))
        return cls(-negated, np.cumsum(counts), np.cumsum(found), objects)

    @property
    def precision(self) -> Floats:
        return self.hits / self.detections

    @property
    def recall(self) -> Floats:
        return self.hits / (self.objects or math.nan)

    @property
    def eer(self) -> float:
        """The recall where it equals precision, which is where there are as many detections as objects."""
        hits = np.interp(self.objects, np.r_[0, self.detections], np.r_[0, self.hits])
        return float(hits) / (self.objects or math.nan)

    @property
    def ap(self) -> float:
        """The area under the curve, with each precision raised to the best at any higher recall."""
        envelope = np.maximum.accumulate(self.precision[::-1])[::-1]
        return float((np.diff(self.hits, prepend=0) * envelope).sum()) / (self.objects or math.nan)
