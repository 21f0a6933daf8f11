"""Preprocesses an image, finds its keypoints and describes them. SURF and the dense grid are the core's."""

import math
import threading
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fiddlehead import _core, extras
from fiddlehead.images import Pixels
from fiddlehead.model_file import Arrays
from fiddlehead.words.cache import Cache, digest
from fiddlehead.words.settings import PREPROCESSING, WordsSettings

EXTRA = "paper"
FACTORIES = {
    "sift": "SIFT_create",
    "gftt": "GFTTDetector_create",
    "fast": "FastFeatureDetector_create",
    "orb": "ORB_create",
    "brisk": "BRISK_create",
    "star": "StarDetector_create",
    "mser": "MSER_create",
    "freak": "FREAK_create",
    "brief": "BriefDescriptorExtractor_create",
}
# SIFT's values are whole numbers up to 255, and SURF's lose nothing that matters in 16 bits.
LAYOUTS = {
    "sift": (128, np.uint8),
    "surf": (64, np.float16),
    "freak": (64, np.uint8),
    "brief": (32, np.uint8),
    "orb": (32, np.uint8),
    "brisk": (64, np.uint8),
}
SURF_THRESHOLD = 30.0
# Some of OpenCV's detectors fail on a smaller image, and STAR crashes.
MIN_SIDE = 16

# Rows of x, y, size, angle, response and octave, as OpenCV's keypoints have them.
Found = NDArray[np.float64]


@dataclass(frozen=True)
class Keypoints:
    """Places and diameters in the image's own pixels, and descriptors."""

    points: NDArray[np.float32]
    sizes: NDArray[np.float32]
    descriptors: NDArray[Any]

    def read(self, plane: NDArray[Any]) -> NDArray[Any]:
        """The value under each keypoint in an H×W array."""
        x, y = np.clip(self.points.astype(np.intp), 0, np.subtract(plane.shape[::-1], 1)).T
        return np.asarray(plane[y, x])


def opencv() -> Any:
    return extras.require("cv2", EXTRA)


def _factory(name: str) -> Any:
    # Which algorithms are in the main module differs between OpenCV 4 and 5.
    return getattr(opencv(), FACTORIES[name], None) or getattr(
        extras.require("cv2.xfeatures2d", EXTRA), FACTORIES[name]
    )


class _Algorithms(threading.local):
    """OpenCV's algorithms keep state, and some take long to set up, so each thread keeps its own."""

    def __init__(self) -> None:
        self.get = cache(lambda name: _factory(name)())


_ALGORITHMS = _Algorithms()


def _rows(keypoints: Any) -> Found:
    return np.array([(*one.pt, one.size, one.angle, one.response, one.octave) for one in keypoints]).reshape(-1, 6)


def _sift_octaves(sizes: NDArray[np.float64], shape: tuple[int, ...]) -> NDArray[np.int64]:
    """The octave and layer, packed as OpenCV's SIFT packs them, whose blur suits each size."""
    thirds = np.rint(3 * np.log2(np.maximum(sizes, 3.2) / 3.2)).astype(np.int64)
    octaves, layers = np.divmod(np.minimum(thirds, 3 * int(math.log2(min(shape) / 8))), 3)
    return np.asarray(octaves + (layers << 8))


class Describer:
    """The detector and the descriptor of some settings. Making one fails if they need a library that is missing."""

    def __init__(self, settings: WordsSettings, store: Cache, threads: int | None = None) -> None:
        self.settings = settings
        self.cache = store
        self.threads = threads
        names = {settings.detector, settings.descriptor} & FACTORIES.keys() if settings.detector != "dense" else set()
        for name in names:
            _factory(name)
        needed = names or settings.bilateral_diameter or settings.clahe_clip or settings.matcher == "flann"
        self.version = opencv().__version__ if needed else None

    def preprocess(self, pixels: Pixels) -> Pixels:
        """The grey image that keypoints are found in: filtered, equalised, brightened, and filtered again."""
        settings, picture = self.settings, Image.fromarray(pixels).convert("L")
        picture.thumbnail((settings.max_side, settings.max_side))

        def smoothed(grey: Any) -> Any:
            strengths = settings.values("bilateral_diameter", "bilateral_colour", "bilateral_space")
            return opencv().bilateralFilter(grey, *strengths) if settings.bilateral_diameter else grey

        grey = smoothed(np.asarray(picture))
        if settings.clahe_clip:
            grey = opencv().createCLAHE(settings.clahe_clip, (settings.clahe_tiles,) * 2).apply(grey)
        tones = np.clip(np.rint(np.arange(256) * settings.gain + settings.offset), 0, 255).astype(np.uint8)
        return np.asarray(smoothed(tones[grey]))

    def __call__(self, pixels: Pixels) -> Keypoints:
        settings = self.settings
        image = digest([pixels]) if self.cache.folder else None
        sources = image, self.version, settings.values(*PREPROCESSING, "detector")

        def describe() -> Arrays:
            grey = self.preprocess(pixels)
            places: NDArray[Any] = np.empty((0, 3))
            descriptors: NDArray[Any] = np.empty(0)
            if settings.detector == "dense":
                cells, descriptors = _core.dense_descriptors(grey, self.threads)
                textured = descriptors.any(axis=1)
                places, descriptors = cells[textured].astype(np.float64), descriptors[textured]
            elif min(grey.shape) >= MIN_SIDE:
                found = self.cache.through("keypoints", sources, lambda: {"found": self._detect(grey)})["found"]
                places, descriptors = self._describe(grey, found) if len(found) else (places, descriptors)
            length, dtype = LAYOUTS[settings.descriptor]
            down, across = np.divide(pixels.shape[:2], grey.shape)
            return {
                "points": (places[:, :2] * [across, down]).astype(np.float32),
                "sizes": (places[:, 2] * across).astype(np.float32),
                "descriptors": descriptors.reshape(-1, length).astype(dtype),
            }

        return Keypoints(**self.cache.through("descriptors", (*sources, settings.descriptor), describe))

    def _detect(self, grey: Pixels) -> Found:
        if self.settings.detector == "surf":
            x, y, size, response = _core.surf_keypoints(grey, SURF_THRESHOLD, self.threads).T.astype(np.float64)
            return np.column_stack([x - 0.5, y - 0.5, size, np.full(len(x), -1), response, np.zeros(len(x))])
        found = _rows(_ALGORITHMS.get(self.settings.detector).detect(grey))
        # OpenCV's threads may find them in any order.
        return found[np.lexsort(found.T)]

    def _describe(self, grey: Pixels, found: Found) -> tuple[NDArray[np.float64], NDArray[Any]]:
        """The x, y and size of the keypoints that can be described, and their descriptors."""
        name, to_corner = self.settings.descriptor, [0.5, 0.5, 0]
        if name == "surf":
            places = found[:, :3] + to_corner
            # The smallest of SURF's filters is 9 pixels wide.
            widened = np.maximum(places, [0, 0, 9]).astype(np.float32, order="C")
            return places, _core.surf_descriptors(grey, widened, self.threads)[1]
        if name != self.settings.detector:
            # Each algorithm has its own meaning for the octave, and -1 is no angle.
            octaves = _sift_octaves(found[:, 2], grey.shape) if name == "sift" else np.zeros(len(found))
            found = np.column_stack([found[:, :3], np.maximum(found[:, 3], 0), found[:, 4], octaves])
        keypoint = opencv().KeyPoint
        kept, descriptors = _ALGORITHMS.get(name).compute(grey, [keypoint(*r[:5], int(r[5])) for r in found.tolist()])
        return _rows(kept)[:, :3] + to_corner, descriptors if len(kept) else np.empty(0)
