"""What a way of voting gives the model."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from fiddlehead.images import Pixels

MASK_THRESHOLD = 0.5
# Memory grows with the product of these two.
MAX_PIXELS = 64_000_000
MAX_CLASSES = 254

# The class's index, the score, and the contour with the box.
Candidate = tuple[int, float, tuple[NDArray[np.float32], list[float]]]


class Voter(Protocol):
    def segment(self, pixels: Pixels, index: int | None) -> NDArray[np.float32]:
        """The probability that each pixel is of the class at `index`, or of any."""

    def candidates(self, pixels: Pixels, turned: list[bool], zoom: float) -> list[Candidate]:
        """Every object in the mask, down to 1/`zoom` of the trained sizes. `turned` says whose boxes may turn."""
