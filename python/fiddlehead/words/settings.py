"""Every choice of the bag of words."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from fiddlehead.config import Settings, declarations, setting

Detector = Literal["dense", "sift", "surf", "gftt", "fast", "orb", "brisk", "star", "mser"]
Descriptor = Literal["sift", "surf", "freak", "brief", "orb", "brisk"]
Classifier = Literal[
    "context", "svm", "network", "bayes", "tree", "boosting", "gradient-trees", "random-trees", "extra-trees"
]

MAX_WORDS = 16384
MAX_WINDOWS = 4096

PREPROCESSING = (
    *("max_side", "bilateral_diameter", "bilateral_colour", "bilateral_space"),
    *("clahe_clip", "clahe_tiles", "gain", "offset"),
)
WINDOWS = ("window_start", "window_growth", "window_step")
_ONLY_WITH_WINDOWS = (
    *PREPROCESSING,
    *WINDOWS,
    *("vocabulary", "matcher", "samples", "histogram", "min_keypoints", "vote_above", "vote_share", "peak_share"),
)
_ONLY_WITH_CONTEXT = ("steps", "scale", "flips")


@dataclass(frozen=True, kw_only=True)
class WordsSettings(Settings):
    """The defaults need no extra. Any other detector or classifier runs the paper's sliding windows."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {
            "bilateral_diameter": 8,
            "clahe_clip": 2.0,
            "gain": 0.9,
            "offset": 2.4,
            "detector": "star",
            "vocabulary": "objects",
            "matcher": "flann",
            "classifier": "network",
        }
    }

    detector: Detector = setting("dense", "Where descriptors are taken: on a grid, or at a detector's keypoints.")
    descriptor: Descriptor = setting("sift", "What describes a keypoint. The last four are binary.")
    words: int = setting(1000, "The size of the vocabulary.", low=2, high=MAX_WORDS)
    kmeans_iterations: int = setting(20, "The most rounds of k-means for the vocabulary.", low=1, high=1000)
    classifier: Classifier | None = setting(
        None, "What turns words into votes. By default, context for the dense detector and network for the others."
    )
    holdout: float = setting(
        0.15, "The share of images that a trial model is scored on, to set the thresholds.", low=0, high=0.5
    )
    cache: str | None = setting(None, "A folder that keeps keypoints, vocabularies, samples and classifiers for reuse.")

    steps: int | None = setting(
        None, "Context: the training steps. By default, more for more pixels.", low=1, high=1_000_000
    )
    scale: float | None = setting(
        None, "Context: resize images by this factor. By default, to suit the objects' size.", low=0.01, high=4
    )
    flips: bool = setting(True, "Context: learn from mirror images too.")

    max_side: int = setting(1024, "Windows: shrink an image to this longer side first.", low=32, high=4096)
    bilateral_diameter: int = setting(0, "Windows: the bilateral filter's diameter; 0 skips it.", low=0, high=32)
    bilateral_colour: float = setting(16.0, "Windows: the bilateral filter's σ in grey levels.", low=0.1, high=1000)
    bilateral_space: float = setting(12.0, "Windows: the bilateral filter's σ in pixels.", low=0.1, high=1000)
    clahe_clip: float = setting(0.0, "Windows: CLAHE's clip limit; 0 skips it.", low=0, high=256)
    clahe_tiles: int = setting(4, "Windows: CLAHE's tiles along each side.", low=1, high=16)
    gain: float = setting(1.0, "Windows: multiply the brightness by this.", low=0.01, high=100)
    offset: float = setting(0.0, "Windows: then add this to the brightness.", low=-255, high=255)
    vocabulary: Literal["all", "objects"] = setting("all", "Windows: which descriptors are clustered.")
    matcher: Literal["brute", "flann"] = setting(
        "brute", "Windows: find each word exactly, or with FLANN's k-d trees or multi-probe LSH."
    )
    samples: Literal["images", "windows"] = setting(
        "images", "Windows: learn from each image's object and background keypoints, or from its windows."
    )
    histogram: Literal["shares", "roots"] = setting(
        "shares", "Windows: a histogram holds each word's share of the keypoints, or the share's square root."
    )
    min_keypoints: int = setting(4, "Windows: the fewest keypoints that make a histogram.", low=1, high=1_000_000)
    window_start: float = setting(0.2, "Windows: the smallest window, as a share of the image.", low=0.02, high=1)
    window_growth: float = setting(0.1, "Windows: how much of the image each next size adds.", low=0.01, high=1)
    window_step: float = setting(0.25, "Windows: how far a window moves, as a share of its size.", low=0.05, high=1)
    vote_above: float = setting(0.75, "Windows: a window votes above this probability.", low=0, high=1)
    vote_share: float = setting(
        0.05, "Windows: a pixel of the mask has votes from this share of all windows.", low=0, high=1
    )
    peak_share: float = setting(
        0.0, "Windows: and it has this share of the votes of the image's best pixel.", low=0, high=1
    )

    @property
    def chosen_classifier(self) -> Classifier:
        return self.classifier or ("context" if self.detector == "dense" else "network")

    @property
    def binary(self) -> bool:
        """Whether descriptors are strings of bits."""
        return self.descriptor not in ("sift", "surf")

    def values(self, *names: str) -> tuple[Any, ...]:
        return tuple(getattr(self, name) for name in names)

    def window_sizes(self) -> list[tuple[float, int]]:
        """Each size of window as a share of the image, with how many places it takes along each side."""
        # The slack keeps a window that fits exactly from being lost to rounding.
        count = int((1 - self.window_start) / self.window_growth + 1e-9) + 1
        shares = [min(self.window_start + index * self.window_growth, 1.0) for index in range(count)]
        return [(share, int((1 - share) / (share * self.window_step) + 1e-9) + 1) for share in shares]

    def contradictions(self) -> list[str]:
        problems = super().contradictions()
        classifier = self.chosen_classifier
        if self.detector == "dense" and self.descriptor != "sift":
            problems.append(f"detector 'dense' has only descriptor 'sift': give {self.descriptor!r} another detector")
        if classifier == "context" and self.detector != "dense":
            problems.append(f"classifier 'context' needs detector 'dense', not {self.detector!r}")
        declared = declarations(type(self))
        problems += [
            f"{name} has no effect with classifier {classifier!r}"
            for name in (_ONLY_WITH_WINDOWS if classifier == "context" else _ONLY_WITH_CONTEXT)
            if getattr(self, name) != declared[name].default
        ]
        if (windows := sum(places**2 for _, places in self.window_sizes())) > MAX_WINDOWS:
            problems.append(f"{', '.join(WINDOWS)} give {windows} windows, and the limit is {MAX_WINDOWS}")
        return problems
