"""What one call of `detect` looks for."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from fiddlehead.config import Options, setting, unknown
from fiddlehead.detections import Detections


@dataclass(frozen=True, kw_only=True)
class Search(Options):
    """The options of `detect`. None leaves one to the model."""

    noun: ClassVar[str] = "option"

    min_score: float | Mapping[str, float] | None = setting(
        None, "The lowest score to report. By default it is calibrated in training; 0 gives everything.", low=0, high=1
    )
    min_size: float | None = setting(
        None, "The smallest √(width·height) to search, in pixels. By default, just below the training sizes.", low=1
    )
    max_size: float | None = setting(
        None, "The largest √(width·height) to search, in pixels. By default, the image's.", low=1
    )
    angles: tuple[float, float] | None = setting(
        None, "Search the headings from the first clockwise to the second, in degrees.", low=-360, high=720
    )
    region: tuple[float, float, float, float] | None = setting(
        None, "Search for objects whose centres lie within left, top, right, bottom, in pixels."
    )
    classes: Sequence[str] | None = setting(None, "Search for these classes only.")
    max_count: int | None = setting(None, "Report at most this many objects, the best ones.", low=0, high=2**31 - 1)

    @classmethod
    def resolve(cls, values: Mapping[str, Any]) -> Self:
        one_class = {"classes": [values["classes"]]} if isinstance(values.get("classes"), str) else {}
        return super().resolve({**values, **one_class})

    def contradictions(self) -> list[str]:
        problems = []
        if self.min_size and self.max_size and self.min_size > self.max_size:
            problems.append(f"min_size ({self.min_size:g}) is above max_size ({self.max_size:g})")
        if self.region and not (self.region[0] < self.region[2] and self.region[1] < self.region[3]):
            problems.append(f"region is (left, top, right, bottom), so {self.region} is empty")
        return problems

    def unknown_classes(self, classes: Collection[str]) -> list[str]:
        strangers = [name for name in self.classes or () if name not in classes]
        return super().unknown_classes(classes) + [f"classes: {unknown('class', name, classes)}" for name in strangers]

    def threshold(self, name: str, default: float) -> float:
        """The lowest score to report for a class whose calibrated threshold is `default`."""
        if isinstance(self.min_score, Mapping):
            return self.min_score.get(name, default)
        return default if self.min_score is None else self.min_score

    def covers(self, found: Detections) -> NDArray[np.bool_]:
        """Which of `found` are of the classes, and in the region, that are searched."""
        inside = np.ones(len(found), bool) if self.classes is None else np.isin(found.labels, list(self.classes))
        if self.region:
            centres = found.boxes[:, :2]
            inside &= ((centres >= self.region[:2]) & (centres < self.region[2:])).all(axis=1)
        return inside

    def narrow(self, found: Detections) -> Detections:
        """Those of `found` that every given option allows, best first."""
        keep = self.covers(found) & (found.scores >= [self.threshold(name, 0) for name in found.labels])
        keep &= (found.sizes >= (self.min_size or 0)) & (found.sizes <= (self.max_size or np.inf))
        if self.angles and self.angles[1] - self.angles[0] < 360:
            low, high = self.angles
            keep &= (found.boxes[:, 4] - low) % 360 <= (high - low) % 360
        return found[keep].best_first()[: self.max_count]
