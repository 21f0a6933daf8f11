"""The test sets, and how each is trained for and searched."""

from dataclasses import dataclass
from typing import Literal

TEST_BIKES_MIN_SIZE = 60
"""The test motorbikes are smaller than the training ones."""


@dataclass(frozen=True)
class Trial:
    name: str
    folder: str
    split: str | None
    """None holds out a part of the training split."""
    rotations: bool
    preset: Literal["paper"] | None = "paper"
    min_size: float | None = None
    caveat: str | None = None


CARS = Trial("UIUC, single scale", "uiuc-cars", "test", rotations=False)
SCALED_CARS = Trial("UIUC, multi-scale", "uiuc-cars", "test-scale", rotations=False)
BIKES = Trial(
    "upright motorbikes",
    "motorbikes",
    "test",
    rotations=False,
    min_size=TEST_BIKES_MIN_SIZE,
    caveat="The upright motorbikes (motorbikes/test) are 95 of TUD's 115 images.",
)
TURNED_BIKES = Trial(
    "turned motorbikes",
    "motorbikes",
    "test-rotated",
    rotations=True,
    min_size=TEST_BIKES_MIN_SIZE,
    caveat="The turned motorbikes (motorbikes/test-rotated) are a stand-in for Freestyle Motocross: "
    "figures on the two are not comparable.",
)
HELD_OUT = [Trial(name, name, None, rotations=True, preset=None) for name in ("planes", "tubes", "screws")]


def caveats(*trials: Trial) -> list[str]:
    return [trial.caveat for trial in trials if trial.caveat]
