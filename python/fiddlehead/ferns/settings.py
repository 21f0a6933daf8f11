"""The settings of the fern engine. The paper's method and the default are two choices of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from fiddlehead.config import Settings, setting

Mirror = bool | Literal["merged"]
Symmetry = Literal["none", "round", 360, 180, 90, 60]


@dataclass(frozen=True, kw_only=True)
class FernSettings(Settings):
    """The settings of `method="ferns"`."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {
        "paper": {
            "mirror": "merged",
            "gradient": "prewitt",
            "pooling": "integral",
            "cell": 3,
            "levels_per_octave": 2,
            "bins": 4,
            "shading": False,
            "window": 60,
            "headings": 16,
            "ferns": 300,
            "bits": 7,
            "block": 3,
            "selection": "pool",
            "candidates": 512,
            "pool": 4096,
            "shrinkage": 0.3,
            "cascade": False,
            "propose": "estimator",
            "refine": False,
        }
    }

    mirror: Mirror | Mapping[str, Mirror] | None = setting(
        None,
        'Whether to find and report mirror images; "merged" finds them with one classifier and cannot report them.'
        " By default they are found unless the object is symmetric or its mirror image is another class.",
    )
    symmetry: Symmetry | Mapping[str, Symmetry] | None = setting(
        None, "The smallest turn in degrees that leaves the object alike. By default it is measured."
    )
    gradient: Literal["central", "prewitt"] = setting("central", "The gradient's mask.")
    pooling: Literal["smooth", "integral"] = setting(
        "smooth", "Cells are blended and locally normalised, or are plain sums from an integral histogram."
    )
    cell: int = setting(4, "A cell's side, in pixels.", low=2, high=4)
    bins: Literal[4, 8, 16] = setting(8, "The classifier's orientation bins per 180°.")
    shading: bool = setting(True, "Let bits compare the cells' brightness and gradient energy too.")
    window: int | None = setting(
        None,
        "The √(width·height) at which an object is scanned, in pixels. Small classes get less."
        " By default 44, or 36 for more than three classes, whose scans add up.",
        low=16,
        high=96,
    )
    levels_per_octave: int | None = setting(
        None, "Pyramid levels for each doubling of size. By default 3, or 2 for more than three classes.", low=1, high=8
    )
    headings: int | None = setting(
        None, "How many headings are scanned. By default 16, or 32 for a long shape.", low=4, high=128
    )
    ferns: int = setting(64, "How many ferns are boosted.", low=1, high=2100)
    bits: int = setting(6, "Bits in each fern.", low=1, high=8)
    layout: Literal["spatial", "orientation", "both", "spread"] = setting(
        "spread", "What a bit compares: adjacent cells, adjacent bins, either or both, or any two probes."
    )
    block: int | None = setting(
        None, "The side, in cells, of the square that holds a fern's probes. By default, the window.", low=1, high=32
    )
    selection: Literal["greedy", "pool"] = setting(
        "greedy", "Choose each bit in turn, or whole ferns from a pool of random ones at dense positions."
    )
    candidates: int = setting(32, "How many bits or ferns are tried for each one chosen.", low=1, high=4096)
    pool: int = setting(256, "How many random ferns the pool holds.", low=1, high=65536)
    shrinkage: float = setting(0.5, "The factor on each fern's log-odds.", low=0.05, high=1)
    cascade: bool = setting(True, "Drop hopeless windows after every four ferns.")
    propose: Literal["steered", "estimator"] = setting(
        "steered", "Scan with the classifier at every heading, or only at the estimator's hypotheses."
    )
    estimator_bins: Literal[4, 8, 16] = setting(8, "The estimator's orientation bins per 180°.")
    estimator_threshold: float = setting(0.0, "βe: the root score that a hypothesis needs.", low=-100, high=100)
    refine: bool = setting(True, "Refine each proposal's pose, and verify it.")

    def contradictions(self) -> list[str]:
        problems = []
        if self.block == 1 and self.layout == "spatial":
            problems.append('layout="spatial" compares adjacent cells, but block=1 holds only one')
        if self.shading and self.pooling == "integral":
            problems.append('shading=True needs brightness, which pooling="integral" does not sum: set shading=False')
        if not self.rotations and self.symmetry is not None:
            problems.append("symmetry is about turning the object, but rotations=False searches one heading")
        return problems
