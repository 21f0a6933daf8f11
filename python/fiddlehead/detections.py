"""Objects in one image, as parallel arrays.

A box is `(cx, cy, width, height, angle)` in pixels. The origin is the top-left corner of the top-left pixel, and y runs
down. The angle is the heading in degrees, clockwise, in [0, 360), 0 upright. The width runs along the object's own top
edge. Mirroring changes neither the box nor its angle.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fiddlehead.errors import FiddleheadError
from fiddlehead.extras import require
from fiddlehead.images import ImageSource, Pixels, read_image
from fiddlehead.patches import upright_patch
from fiddlehead.tables import Table, Tabular

Floats = NDArray[np.float64]

FLAGS = ("mirrored", "truncated", "difficult")
COLUMNS = ("boxes", "scores", "labels", *FLAGS)
BOX_FIELDS = ("cx", "cy", "width", "height", "angle")
UNIT_CORNERS = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])
ROWS_SHOWN = 20


def _array(name: str, values: ArrayLike, dtype: type) -> NDArray[Any]:
    try:
        return np.array(values, dtype, order="C")
    except (TypeError, ValueError, OverflowError) as error:
        raise FiddleheadError(f"{name} cannot be read as an array of {dtype.__name__}: {error}") from error


def _rows(name: str, values: ArrayLike, *shape: int) -> Floats:
    """Any number of finite rows of one shape. A lone row needs no outer brackets."""
    array = _array(name, values, float)
    if array.shape in (shape, (0,)):
        array = array.reshape(-1, *shape)
    if array.shape[1:] != shape:
        raise FiddleheadError(f"{name} must be N×{'×'.join(map(str, shape))}, but their shape is {array.shape}")
    if not np.isfinite(array).all():
        row = np.argwhere(~np.isfinite(array))[0, 0]
        raise FiddleheadError(f"{name} must be finite, but row {row} is {array[row].tolist()}")
    return array


def _column(name: str, values: ArrayLike, dtype: type, count: int) -> NDArray[Any]:
    array = _array(name, values, dtype)
    if array.ndim == 0:
        return np.full(count, array)
    if array.shape != (count,):
        raise FiddleheadError(f"there are {count} boxes, but the shape of {name} is {array.shape}")
    return array


def _wrapped(degrees: Floats) -> Floats:
    # A tiny negative angle rounds up to 360 the first time.
    return degrees % 360 % 360


def boxes_from_corners(corners: ArrayLike) -> Floats:
    """The boxes of N×4×2 rectangles in either winding, each starting at the object's own top-left."""
    first, second, third, fourth = (_rows("corners", corners, 4, 2) @ np.array([1, 1j])).T
    across, down = (second - first + third - fourth) / 2, (fourth - first + third - second) / 2
    across, down = np.where((across.conj() * down).imag < 0, [down, across], [across, down])
    # Each side votes for the angle by its length, so rounded corners barely turn a thin box.
    angle = np.angle(across * abs(across) - 1j * down * abs(down), deg=True)
    centre = (first + second + third + fourth) / 4
    return np.stack([centre.real, centre.imag, abs(across), abs(down), _wrapped(angle)], axis=1)


class Detections(Tabular):
    """Oriented boxes with their scores and class names. It indexes like numpy: `found[found.scores > 0.9]`.

    Give `boxes` (N×5) or `corners` (N×4×2). Every other column takes N values, or one for all. A model returns its
    detections best first; the constructor keeps the order that it is given. `classes` is every name that could occur.
    """

    def __init__(
        self,
        *,
        boxes: ArrayLike | None = None,
        corners: ArrayLike | None = None,
        scores: ArrayLike | None = None,
        labels: ArrayLike | None = None,
        mirrored: ArrayLike | None = None,
        truncated: ArrayLike | None = None,
        difficult: ArrayLike | None = None,
        contours: Sequence[ArrayLike] | None = None,
        classes: Sequence[str] | None = None,
    ) -> None:
        self.classes = classes
        if boxes is None:
            boxes = () if corners is None else boxes_from_corners(corners)
        elif corners is not None:
            raise FiddleheadError("give boxes or corners, not both: each follows from the other")
        self.boxes: Floats = _rows("boxes", boxes, 5)
        self.boxes[:, 4] = _wrapped(self.boxes[:, 4])
        count = len(self.boxes)
        self.scores: Floats = _column("scores", 1.0 if scores is None else scores, float, count)
        self.labels: NDArray[np.str_] = _column("labels", "object" if labels is None else labels, str, count)
        self.mirrored, self.truncated, self.difficult = (
            np.zeros(count, bool) if flags is None else _column(name, flags, bool, count)
            for name, flags in zip(FLAGS, (mirrored, truncated, difficult), strict=True)
        )
        self.contours = None if contours is None else [_rows("a contour's points", one, 2) for one in contours]
        if self.contours is not None and len(self.contours) != count:
            raise FiddleheadError(f"there are {count} boxes, but {len(self.contours)} contours")
        if count and (smallest := self.boxes[:, 2:4].min()) < 0:
            raise FiddleheadError(f"a box is (cx, cy, width, height, angle), and {smallest:g} is no width or height")
        if scores is not None and (stray := self.scores[~((self.scores >= 0) & (self.scores <= 1))]).size:
            raise FiddleheadError(f"scores lie between 0 and 1, but one is {stray[0]:g}")

    @classmethod
    def concatenate(cls, parts: Iterable["Detections"]) -> "Detections":
        """All of `parts`, in order. Where only some have contours, the others' boxes stand in."""
        parts = list(parts) or [cls()]
        contours = None
        if any(part.contours is not None for part in parts):
            contours = [outline for part in parts for outline in part.contours or part.corners]
        columns = {name: np.concatenate([getattr(part, name) for part in parts]) for name in COLUMNS}
        return cls(**columns, contours=contours, classes=parts[0].classes)

    def replace(self, **columns: Any) -> "Detections":
        """A copy with some columns replaced."""
        return Detections(**{name: getattr(self, name) for name in (*COLUMNS, "contours", "classes")} | columns)

    def class_names(self) -> list[str]:
        """`classes`, then any other labels that occur, sorted."""
        return list(dict.fromkeys([*(self.classes or ()), *np.unique(self.labels).tolist()]))

    def best_first(self) -> "Detections":
        return self[np.argsort(-self.scores, kind="stable")]

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, index: Any) -> "Detections":
        rows = np.atleast_1d(np.arange(len(self))[index])
        contours = None if self.contours is None else [self.contours[row] for row in rows]
        return self.replace(**{name: getattr(self, name)[rows] for name in COLUMNS}, contours=contours)

    def __iter__(self) -> Iterator["Detections"]:
        return (self[row] for row in range(len(self)))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Detections):
            return NotImplemented
        mine, theirs = ([getattr(one, name) for name in COLUMNS] + (one.contours or []) for one in (self, other))
        return len(mine) == len(theirs) and all(map(np.array_equal, mine, theirs))

    @property
    def sizes(self) -> Floats:
        """√(width·height)."""
        return np.sqrt(self.boxes[:, 2] * self.boxes[:, 3])

    @property
    def corners(self) -> Floats:
        """N×4×2, clockwise from the object's own top-left."""
        return self._placed(UNIT_CORNERS * self.boxes[:, None, 2:4])

    def to_image(self, points: ArrayLike, *, relative: bool = False) -> Floats:
        """Where points on the upright object lie in the image: N×2 for one point, N×P×2 for P.

        A point is `(x, y)` in pixels from the centre of the box, x towards the object's own right and y towards its own
        bottom. With `relative`, the units are the box's width and height, so `(0, -0.5)` is the middle of the top edge.
        On a mirrored object, the point is mirrored too.
        """
        offsets = _rows("points", points, 2) * (self.boxes[:, None, 2:4] if relative else np.ones((len(self), 1, 2)))
        offsets[self.mirrored, :, 0] *= -1
        placed = self._placed(offsets)
        return placed[:, 0] if np.shape(points) == (2,) else placed

    def _placed(self, offsets: Floats) -> Floats:
        turned = (offsets[..., 0] + 1j * offsets[..., 1]) * np.exp(1j * np.radians(self.boxes[:, 4:]))
        return np.asarray(self.boxes[:, None, :2] + np.stack([turned.real, turned.imag], axis=-1))

    def crops(self, image: ImageSource, *, margin: float = 0.0, size: tuple[int, int] | None = None) -> list[Pixels]:
        """Each object cut from `image` and turned upright, with `margin` pixels around its box.

        A crop has its box's own size, or else `size` (width, height). Whatever lies outside the image is black, and a
        mirrored object stays mirrored.
        """
        pixels = read_image(image)
        padded = self.replace(boxes=self.boxes + np.array([0, 0, 2, 2, 0]) * margin)
        return [upright_patch(pixels, corners, size) for corners in padded.corners]

    def to_opencv(self) -> list[tuple[tuple[float, float], tuple[float, float], float]]:
        """OpenCV's rotated rectangles, whose origin is the centre of the top-left pixel."""
        return [((x - 0.5, y - 0.5), (width, height), angle) for x, y, width, height, angle in self.boxes.tolist()]

    def to_pandas(self) -> Any:
        """A `pandas.DataFrame` with one row for each detection."""
        columns = {"label": self.labels, "score": self.scores, **dict(zip(BOX_FIELDS, self.boxes.T, strict=True))}
        return require("pandas", "pandas").DataFrame(columns | {flag: getattr(self, flag) for flag in FLAGS})

    def to_supervision(self) -> Any:
        """A `supervision.Detections` with oriented boxes. Class ids count along `classes`, so they hold over frames."""
        ids = {name: number for number, name in enumerate(self.class_names())}
        corners = self.corners
        return require("supervision", "supervision").Detections(
            xyxy=np.hstack([corners.min(axis=1), corners.max(axis=1)]),
            confidence=self.scores.copy(),
            class_id=np.array([ids[name] for name in self.labels], int),
            data={"xyxyxyxy": corners, "class_name": self.labels.copy()}
            | {flag: getattr(self, flag).copy() for flag in FLAGS},
        )

    @classmethod
    def from_supervision(cls, detections: Any) -> "Detections":
        """From a `supervision.Detections`, in its order: its oriented boxes if it has them, or else upright ones."""
        data = detections.data
        return cls(
            corners=data.get("xyxyxyxy", detections.xyxy[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]),
            scores=detections.confidence,
            labels=data.get("class_name", detections.class_id),
            **{flag: data.get(flag) for flag in FLAGS},
        )

    def blocks(self) -> list[str | Table]:
        rows = [
            [
                self.labels[row],
                f"{self.scores[row]:.3f}",
                *(f"{value:.1f}" for value in self.boxes[row]),
                ", ".join(flag for flag in FLAGS if getattr(self, flag)[row]),
            ]
            for row in range(min(len(self), ROWS_SHOWN))
        ]
        title = f"Detections: {len(self)}" + (f", of which the first {len(rows)}" if len(rows) < len(self) else "")
        header = ["label", "score", *BOX_FIELDS, ""]
        return [title, Table(header, rows)] if rows else [title]
