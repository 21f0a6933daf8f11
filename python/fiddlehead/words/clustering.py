"""k-means, and the vocabulary that it makes of descriptors."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fiddlehead import _core
from fiddlehead.config import Options, setting
from fiddlehead.errors import DatasetError, FiddleheadError
from fiddlehead.words.cache import Cache
from fiddlehead.words.settings import WordsSettings

Metric = Literal["l2", "hamming"]

# More descriptors than this to each word barely move the centres.
DESCRIPTORS_PER_WORD = 100


@dataclass(frozen=True, kw_only=True)
class _Arguments(Options):
    noun: ClassVar[str] = "argument"

    k: int = setting(1, "The number of centres.", low=1, high=2**24)
    seed: int = setting(0, "Chooses the first centres.", low=0, high=2**63 - 1)
    iterations: int = setting(20, "The most rounds.", low=0, high=2**31)
    metric: Metric = setting("l2", "How distance is measured.")


def kmeans(vectors: ArrayLike, k: int, *, seed: int = 0, iterations: int = 20, metric: Metric = "l2") -> NDArray[Any]:
    """The k×d centres of n×d `vectors`. The same seed gives the same centres on any number of threads.

    With `metric="l2"` the centres are float32 means. With `"hamming"` the vectors are bits packed into uint8, as
    OpenCV's binary descriptors are, and so are the centres: each has the bits that most of its vectors have.
    """
    chosen = _Arguments.resolve({"k": k, "seed": seed, "iterations": iterations, "metric": metric})
    try:
        array = np.asarray(vectors)
    except ValueError as error:
        raise FiddleheadError(f"vectors must be an n×d array: {error}") from error
    if array.ndim != 2 or not array.shape[1] or array.dtype.kind not in "biuf":
        raise FiddleheadError(f"vectors must be an n×d array of numbers, not {array.dtype} of shape {array.shape}")
    if metric == "l2":
        # The core refuses the infinities that an overflow leaves.
        with np.errstate(over="ignore"):
            floats = np.require(array, np.float32, ["C", "ALIGNED"])
        return _core.kmeans_l2(floats, chosen.k, chosen.iterations, chosen.seed)
    if array.dtype != np.uint8:
        raise FiddleheadError(f"metric 'hamming' takes bits packed into uint8, not {array.dtype}: see numpy.packbits")
    return _core.kmeans_hamming(np.ascontiguousarray(array), chosen.k, chosen.iterations, chosen.seed)


def make_vocabulary(descriptors: NDArray[Any], settings: WordsSettings, cache: Cache) -> NDArray[Any]:
    """The words' centres."""
    words, seed, iterations = settings.words, settings.seed, settings.kmeans_iterations
    if len(descriptors) < words:
        place = " on the objects" if settings.vocabulary == "objects" else ""
        raise DatasetError(
            f"detector {settings.detector!r} gives {len(descriptors)} descriptors{place}, which is fewer than the "
            f"{words} words: lower words, add images, or choose a detector that finds more keypoints"
        )
    if len(descriptors) > DESCRIPTORS_PER_WORD * words:
        descriptors = np.random.default_rng(seed).choice(descriptors, DESCRIPTORS_PER_WORD * words, replace=False)
    metric: Metric = "hamming" if settings.binary else "l2"
    return cache.through(
        "vocabularies",
        (descriptors, words, seed, iterations, metric),
        lambda: {"centres": kmeans(descriptors, words, seed=seed, iterations=iterations, metric=metric)},
    )["centres"]
