"""Objects in one image, as parallel arrays."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


class Detections:
    """Oriented boxes `(cx, cy, width, height, angle)` with their scores and class names."""

    def __init__(
        self,
        *,
        boxes: ArrayLike = (),
        scores: ArrayLike | None = None,
        labels: ArrayLike | None = None,
        mirrored: ArrayLike | None = None,
        truncated: ArrayLike | None = None,
        difficult: ArrayLike | None = None,
        contours: list[NDArray[np.float64]] | None = None,
    ) -> None:
        self.boxes = np.asarray(boxes, np.float64).reshape(-1, 5)
        count = len(self.boxes)
        self.scores = np.ones(count) if scores is None else np.asarray(scores, np.float64)
        self.labels = np.full(count, "object") if labels is None else np.asarray(labels, str)
        self.mirrored, self.truncated, self.difficult = (
            np.zeros(count, bool) if flags is None else np.asarray(flags, bool)
            for flags in (mirrored, truncated, difficult)
        )
        self.contours = contours

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, index: Any) -> "Detections":
        rows = np.atleast_1d(np.arange(len(self))[index])
        names = ("boxes", "scores", "labels", "mirrored", "truncated", "difficult")
        contours = None if self.contours is None else [self.contours[row] for row in rows]
        return Detections(**{name: getattr(self, name)[rows] for name in names}, contours=contours)

    @property
    def corners(self) -> NDArray[np.float64]:
        """N×4×2, clockwise from the object's own top-left."""
        offsets = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * self.boxes[:, None, 2:4] / 2
        turned = (offsets @ [1, 1j]) * np.exp(1j * np.radians(self.boxes[:, 4:]))
        return self.boxes[:, None, :2] + np.stack([turned.real, turned.imag], axis=-1)
