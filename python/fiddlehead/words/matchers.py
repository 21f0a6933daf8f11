"""Finds each descriptor's word: exactly in the core, or approximately with OpenCV's FLANN."""

import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fiddlehead import _core
from fiddlehead.words.keypoints import opencv
from fiddlehead.words.settings import WordsSettings

KD_TREES = {"algorithm": 1, "trees": 4}
MULTI_PROBE_LSH = {"algorithm": 6, "table_number": 6, "key_size": 12, "multi_probe_level": 1}


class _Flann(threading.local):
    """An index for each thread. One seed makes them all alike."""

    def __init__(self, centres: NDArray[Any], settings: WordsSettings) -> None:
        cv2 = opencv()
        cv2.setRNGSeed(settings.seed % (2**31 - 1) + 1)
        self.index = cv2.flann.Index(centres, MULTI_PROBE_LSH if settings.binary else KD_TREES)


class Matcher:
    def __init__(self, centres: NDArray[Any], settings: WordsSettings, threads: int | None = None) -> None:
        self.centres = centres
        self.threads = threads
        self.exact: Any = _core.nearest_hamming if settings.binary else _core.nearest_l2
        self.flann = _Flann(centres, settings) if settings.matcher == "flann" else None

    def __call__(self, descriptors: NDArray[Any]) -> NDArray[np.uint32]:
        descriptors = np.ascontiguousarray(descriptors, self.centres.dtype)
        words = np.full(len(descriptors), -1)
        if self.flann and len(descriptors):
            words = self.flann.index.knnSearch(descriptors, 1, params={})[0].ravel()
        # LSH finds nothing for a descriptor whose buckets are all empty.
        unmatched = (words < 0) | (words >= len(self.centres))
        if unmatched.any():
            words[unmatched] = self.exact(descriptors[unmatched], self.centres, self.threads)
        return words.astype(np.uint32)
