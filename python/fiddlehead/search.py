"""What one call of `detect` looks for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Search:
    """The options of `detect`. `region` is `(left, top, right, bottom)` and holds the objects' centres."""

    min_score: float | Mapping[str, float] | None = None
    min_size: float | None = None
    max_size: float | None = None
    angles: tuple[float, float] | None = None
    region: tuple[float, float, float, float] | None = None
    classes: Sequence[str] | None = None
    max_count: int | None = None
