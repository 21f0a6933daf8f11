"""Scores masks pixel by pixel: object of any class, or background."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fiddlehead.datasets import Sample
from fiddlehead.errors import DatasetError
from fiddlehead.evaluation.curves import Curves
from fiddlehead.tables import Table, figure

# Probabilities are counted in this many bins, so memory does not grow with the number of images.
BINS = 4096


@dataclass(frozen=True, kw_only=True)
class PixelFigures:
    """The first four are pooled over all pixels; the `image_` ones are means over the images that define them."""

    accuracy: float
    precision: float
    recall: float
    eer: float
    """Pooled precision where it equals recall."""
    image_accuracy: float
    image_precision: float
    image_recall: float
    nothing_accuracy: float
    """The pooled accuracy of answering "background" everywhere."""
    threshold: float
    images: int

    def table(self) -> Table:
        pooled = self.accuracy, self.precision, self.recall, self.eer
        per_image = self.image_accuracy, self.image_precision, self.image_recall, math.nan
        nothing = self.nothing_accuracy, math.nan, 0.0, math.nan
        rows = {"pooled": pooled, "mean per image": per_image, 'answering "nothing"': nothing}
        return Table(
            ["pixels", "accuracy", "precision", "recall", "EER"],
            [[name, *map(figure, values)] for name, values in rows.items()],
        )


def _mean_ratio(parts: Any, wholes: Any) -> float:
    ratios = [part / whole for part, whole in zip(parts, wholes, strict=True) if whole]
    return float(np.mean(ratios)) if ratios else math.nan


def _rates(counts: NDArray[np.int64]) -> tuple[float, float, float]:
    """Mean accuracy, precision and recall over rows of (pixels, labelled, marked, both)."""
    pixels, labelled, marked, both = counts.T
    right = pixels - labelled - marked + 2 * both
    return _mean_ratio(right, pixels), _mean_ratio(both, marked), _mean_ratio(both, labelled)


def score_pixels(maps: Iterable[tuple[NDArray[Any], Sample]], threshold: float = 0.5) -> PixelFigures | None:
    """Compares H×W probabilities with the samples' masks, or returns None where no object has a mask.

    Ignored pixels don't count, nor do images whose objects have no mask.
    """
    histograms = np.zeros((2, BINS + 1), np.int64)
    rows = []
    for probability, sample in maps:
        mask, ignore = sample.mask, sample.ignore
        if mask is None and len(sample.objects):
            continue
        truth = np.zeros(probability.shape, bool) if mask is None else mask > 0
        if truth.shape != probability.shape:
            raise DatasetError(f"{sample.path or 'a sample'}: the mask is {truth.shape}, the image {probability.shape}")
        if ignore is not None:
            truth, probability = truth[~ignore], probability[~ignore]
        bins = (np.clip(probability, 0, 1) * float(BINS)).astype(np.intp)
        histograms += [np.bincount(part, minlength=BINS + 1) for part in (bins.ravel(), bins[truth])]
        marked = probability >= threshold
        rows.append([truth.size, *map(np.count_nonzero, (truth, marked, truth & marked))])
    if not histograms[1].any():
        return None
    counts = np.array(rows, np.int64)
    pixels, labelled = (int(total) for total in histograms.sum(axis=1))
    accuracy, precision, recall = _rates(counts.sum(axis=0, keepdims=True))
    image_accuracy, image_precision, image_recall = _rates(counts)
    reported, hits = np.cumsum(histograms[:, ::-1], axis=1)
    return PixelFigures(
        accuracy=accuracy,
        precision=precision,
        recall=recall,
        eer=Curves(np.linspace(1, 0, BINS + 1), reported, hits, labelled).eer,
        image_accuracy=image_accuracy,
        image_precision=image_precision,
        image_recall=image_recall,
        nothing_accuracy=1 - labelled / pixels,
        threshold=threshold,
        images=len(rows),
    )
