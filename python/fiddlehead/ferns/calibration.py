"""Turns margins into scores, and picks the default threshold, from detections in held-out images."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Calibration:
    """A score is the logistic function of `slope`·margin + `offset`. At the default threshold it is 0.5."""

    slope: float
    offset: float

    @classmethod
    def fit(cls, margins: Floats, hits: NDArray[np.bool_], objects: int, unit: float) -> "Calibration":
        """`unit` is the margin of a typical clear object: it sets the scale on which the evidence is smoothed.

        The threshold is where misses and false alarms are fewest. Held-out images are few, and more like the training
        ones than new images will be, so each margin counts as a spread of margins, and objects as scoring a bit lower.
        """
        thresholds = np.linspace(-unit, 1.5 * unit, 251)
        import os
        blur, drop, pull = (float(os.environ.get(k, v)) for k, v in [("BLUR", 0.12), ("DROP", 0.0), ("PULL", 2)])
        above = _logistic((margins[:, None] - drop * unit * hits[:, None] - thresholds) / (blur * unit))
        errors = objects - above[hits].sum(axis=0) + above[~hits].sum(axis=0)
        threshold = thresholds[np.argmin(errors + pull * (thresholds / unit) ** 2)]
        slope = 5 / unit
        return cls(slope, float(-slope * threshold))


def _logistic(logits: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(logits / 2)
