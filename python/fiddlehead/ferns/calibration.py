"""Turns margins into scores, and picks the default threshold, from detections in held-out images."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fiddlehead.detections import Floats

DEFAULT_THRESHOLD = 0.5
SLOPE = 3.0
"""Logits for each unit of margin."""
CLEAR = 2.5
"""The most units that the median object's margin comes to."""
BLUR = 0.15
"""How far a margin may move in another image, in units."""
PULL = 3.0
START = 0.3
"""A threshold must save `PULL` errors to lie one unit from `START` units above the expected one."""


@dataclass(frozen=True)
class Calibration:
    """A score is the logistic function of a margin, and `DEFAULT_THRESHOLD` at the margin `threshold`.

    `unit` is the margin of a typical clear object.
    """

    threshold: float
    unit: float

    @classmethod
    def expected(cls, examples: int, unit: float) -> Self:
        """With nothing measured. The fewer the examples, the lower new objects score."""
        return cls(-0.4 * unit / examples**0.5, unit)

    @property
    def line(self) -> list[float]:
        """The slope and the offset that give a margin's logit."""
        return [SLOPE / self.unit, -SLOPE * self.threshold / self.unit]

    def margins(self, scores: Floats) -> Floats:
        scores = scores.clip(1e-12, 1 - 1e-12)
        return self.threshold + self.unit / SLOPE * np.log(scores / (1 - scores))

    def for_sums(self, hits: Floats) -> Self:
        """For plain sums of ferns, which have no set zero or scale. False alarms reach about half an object's sum."""
        typical = float(np.median(hits)) if len(hits) else 0
        if typical <= 0:
            return self
        unit = typical / CLEAR
        return type(self)(typical / 2 + self.threshold * unit / self.unit, unit)

    def fitted(self, hits: Floats, false_alarms: Floats, *, held_out: bool) -> Self:
        """Moves the threshold to where misses and false alarms are fewest, given the margins of each.

        Held-out images are few, and more like the training ones than new images will be. So each margin counts as a
        spread of margins, and the threshold leaves the strongest false alarms only as far as the evidence asks.
        Objects that were not `held_out` score above new ones, so they raise it only half as far.
        """
        unit = max(self.unit, float(np.median(hits)) / CLEAR) if len(hits) else self.unit
        shifts = np.linspace(-1, 2, 301)
        thresholds = self.threshold + unit * shifts

        def above(margins: Floats) -> Floats:
            counts: Floats = (0.5 + 0.5 * np.tanh((margins[:, None] - thresholds) / (2 * BLUR * unit))).sum(axis=0)
            return counts

        errors = above(false_alarms) - above(hits) + PULL * (shifts - (START if held_out else START / 2)) ** 2
        return type(self)(float(thresholds[np.argmin(errors)]), unit)
