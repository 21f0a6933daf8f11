"""A trained fern model. The core does each detection in one call."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from fiddlehead import _core
from fiddlehead.config import refuse, unknown
from fiddlehead.datasets import Sample
from fiddlehead.detections import Detections
from fiddlehead.ferns.settings import FernSettings
from fiddlehead.images import ImageSource, Pixels, read_image
from fiddlehead.model import Model, OnProgress
from fiddlehead.search import Search

if TYPE_CHECKING:
    from fiddlehead._core import _Search

NOT_SEARCHED = 2.0


class FernModel(Model[FernSettings]):
    """Finds rigid shapes at any rotation."""

    method = "ferns"
    settings_type = FernSettings

    def __init__(self, **parts: Any) -> None:
        super().__init__(**parts)
        self._detector = _core.Detector(self.to_bytes(), self.threads)
        self._names = np.array(self.classes)

    @classmethod
    def train(cls, samples: Sequence[Sample], settings: FernSettings, on_progress: OnProgress | None) -> Self:
        from fiddlehead.ferns.training import train

        return train(cls, samples, settings, on_progress)

    def find(self, pixels: Pixels, search: Search) -> Detections:
        return self.find_in_crop(pixels, search, (0, 0))

    def find_in_crop(self, pixels: Pixels, search: Search, origin: tuple[int, int]) -> Detections:
        """`search` and the answer are in the coordinates of the image that `pixels` were cut from at `origin`."""
        rows = self._detector.detect(pixels, self._options(search, origin))[: search.max_count]
        rows[:, :2] += origin
        return self._detections(rows)

    def hypotheses(
        self, image: ImageSource, threshold: float = 0.0, *, bgr: bool = False, **options: Any
    ) -> Detections:
        """The estimator's windows whose root score reaches `threshold`, the paper's βe, before any is verified.

        Scores are the logistic function of the root score. `options` are those of `detect`.
        """
        search, threshold = self.search(**options), FernSettings(estimator_threshold=threshold).estimator_threshold
        rows = self._detector.hypotheses(read_image(image, bgr=bgr, white=self.white), self._options(search), threshold)
        return self._detections(rows[: search.max_count])

    def profile(self, image: ImageSource, **options: Any) -> dict[str, float]:
        """The seconds that each stage of one detection takes, added over its threads."""
        return dict(self._detector.profile(read_image(image, white=self.white), self._options(self.search(**options))))

    def reach(self, search: Search) -> int:
        return self._detector.reach_and_alignment(self._options(search))[0]

    def alignment(self, search: Search) -> int:
        return self._detector.reach_and_alignment(self._options(search))[1]

    def fern_layout(self, label: str) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Where a class's ferns look, and how much each counts.

        The first array is ferns × probes × 2: offsets from the box's centre, in widths and heights.
        """
        refuse([] if label in self.class_info else [unknown("class", label, self.classes)])
        groups = self.parameters["groups"]
        index = next(index for index, group in enumerate(groups) if self.classes.index(label) in group["classes"])
        bits, shape = groups[index]["bits"], groups[index]["shape"]
        cells = self.arrays[f"groups.{index}.ferns.probes"].reshape(-1, 2 * bits, 3)[..., :2]
        sides = shape["size"] * shape["aspect"] ** np.array([0.5, -0.5])
        tables = self.arrays[f"groups.{index}.ferns.tables"].reshape(-1, 1 << bits)
        return cells.astype(float) * self.settings.cell / sides, tables.std(axis=1)

    def _options(self, search: Search, origin: tuple[int, int] = (0, 0)) -> "_Search":
        infos = self.class_info.values()
        wanted = self.class_info if search.classes is None else search.classes
        scores = [search.threshold(i.name, i.min_score) if i.name in wanted else NOT_SEARCHED for i in infos]
        largest = search.max_size or math.inf
        # Asking for objects smaller than any in training moves the default lower bound out of the way.
        sizes = [search.min_size or (info.min_size if info.min_size <= largest else largest / 2) for info in infos]
        low, high = search.angles or (0, 360)
        span = 360 if high - low >= 360 else (high - low) % 360
        (left, top, right, bottom), (x, y) = search.region or (-1e9, -1e9, 1e9, 1e9), origin
        return scores, sizes, largest, (low + span / 2, span / 2), (left - x, top - y, right - x, bottom - y), origin

    def _detections(self, rows: NDArray[np.float64]) -> Detections:
        labels, flags = self._names[rows[:, 6].astype(int)], rows[:, 7:] > 0
        return Detections(
            boxes=rows[:, :5], scores=rows[:, 5], labels=labels, mirrored=flags[:, 0], truncated=flags[:, 1]
        )
