"""The labels of one image while they are being read. Each is checked as it comes, so that a fault has a line."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from fiddlehead.datasets.regions import Bounds, Polygons, Region
from fiddlehead.decoding import ImageFile
from fiddlehead.detections import Detections
from fiddlehead.image_headers import Header

ROW_LENGTH = 9
MAX_NAME = 200
MAX_MASK_SIDE = 2**20
MAX_COORDINATE = 1e7
_NOT_FINITE = f"a coordinate is NaN, infinite or over the limit of {MAX_COORDINATE:,.0f}"
_UNSET = (None, False, "0", "")
_UNFITTED = (0.0,) * 5

Marks = tuple[float, bool, bool, bool]
"""Score, mirrored, truncated and difficult."""
PLAIN: Marks = (1.0, False, False, False)
DIFFICULT: Marks = (1.0, False, False, True)


def flag(value: Any) -> bool:
    """A yes or no, which tools write as a boolean, a number or text."""
    if not value or value is True or value == "0":
        return value is True
    text = str(value).strip().lower()
    return text in ("true", "yes") or (text not in ("", "false", "no", "unspecified") and float(text) != 0)


def marks(score: Any = None, mirrored: Any = None, truncated: Any = None, difficult: Any = None) -> Marks:
    confidence = 1.0 if score is None or score == "" else float(score)
    if not 0 <= confidence <= 1:
        raise ValueError(f"the score {confidence:g} is not between 0 and 1")
    if mirrored in _UNSET and truncated in _UNSET and difficult in _UNSET:
        return confidence, False, False, False
    return confidence, flag(mirrored), flag(truncated), flag(difficult)


def from_radians(angle: float) -> float:
    """In degrees. An angle that is too large was probably in degrees already."""
    if abs(angle) > 2 * math.pi + 0.01:
        raise ValueError(f"the angle {angle:g} is more than a full turn: this format's is in radians")
    return math.degrees(angle)


@lru_cache(maxsize=4096, typed=True)
def class_name(value: Any) -> str:
    if not isinstance(value, str | int) or not (name := str(value).strip()):
        raise ValueError("the object has no class name")
    if len(name) > MAX_NAME:
        raise ValueError(f"the class name is longer than the limit of {MAX_NAME} characters")
    return name


def _turns(points: Sequence[float]) -> tuple[float, float, float, float]:
    """At each of four corners, the cross product of the sides that meet there: positive for a clockwise turn."""
    x1, y1, x2, y2, x3, y3, x4, y4 = points
    ax, ay, bx, by, cx, cy, dx, dy = x2 - x1, y2 - y1, x3 - x2, y3 - y2, x4 - x3, y4 - y3, x1 - x4, y1 - y4
    return ax * by - ay * bx, bx * cy - by * cx, cx * dy - cy * dx, dx * ay - dy * ax


class Page:
    """One image's objects. Each has a class name and a row: its box, then its `Marks`."""

    def __init__(self, image: ImageFile, header: Header | None, label_file: str, stored: bool = False) -> None:
        """`stored` says that the labels were drawn on the pixels as stored, not as the EXIF orientation shows them."""
        self.image, self.header, self.label_file, self.stored = image, header, label_file, stored
        self.width, self.height = header[:2] if header else (int(MAX_COORDINATE),) * 2
        if stored and header and header.orientation >= 5:
            self.width, self.height = self.height, self.width
        self.names: list[str] = []
        self.rows: list[float] = []
        self.corners: dict[int, Sequence[float]] = {}
        """Objects whose box is still to be fitted to four corners."""
        self.polygons: dict[int, Sequence[float] | None] = {}
        """Objects drawn as polygons, with the corners of those that have four."""
        self.regions: dict[int, Region] = {}
        self.ignored: dict[int, Region] = {}
        """Regions that are neither object nor background, under the index of their object, or under a negative one."""

    def add_box(self, name: Any, box: Sequence[float], marks: Marks = PLAIN, region: Region | None = None) -> None:
        """`box` is `(cx, cy, width, height, angle)`, with the angle in degrees, clockwise."""
        x, y, width, height, angle = box
        if not abs(x) + abs(y) + abs(width) + abs(height) + abs(angle) < MAX_COORDINATE:
            raise ValueError(_NOT_FINITE)
        if width <= 0 or height <= 0:
            raise ValueError(f"the box has no area: its size is {width:g}×{height:g}")
        if self.header and not (0 <= x <= self.width and 0 <= y <= self.height):
            self._check_overlap(box)
        self._append(name, box, marks, region)

    def _append(self, name: Any, box: Sequence[float], marks: Marks, region: Region | None) -> None:
        self.names.append(class_name(name))
        if region is not None:
            self.regions[len(self.names) - 1] = region
        self.rows += box
        self.rows += marks

    def _check_overlap(self, box: Sequence[float]) -> None:
        x, y, width, height, angle = box
        cos, sin = abs(math.cos(math.radians(angle))), abs(math.sin(math.radians(angle)))
        across, down = width * cos + height * sin, width * sin + height * cos
        if abs(2 * x - self.width) >= self.width + across or abs(2 * y - self.height) >= self.height + down:
            raise ValueError(f"the box at ({x:g}, {y:g}) lies wholly outside the {self.width}×{self.height} image")

    def add_bounds(
        self, name: Any, bounds: Bounds, marks: Marks = PLAIN, region: Region | None = None, angle: float = 0.0
    ) -> None:
        """`bounds` are two opposite corners before the box is turned by `angle` about its centre."""
        self.add_box(name, _box_of(bounds, angle), marks, region)

    def add_ellipse(self, name: Any, box: Sequence[float], marks: Marks = PLAIN) -> None:
        check_finite(box)
        self.add_box(name, box, marks, Polygons.ellipse(*box))

    def add_region(self, name: Any, region: Region, marks: Marks = PLAIN) -> None:
        self.add_bounds(name, region.bounds, marks, region)

    def add_corners(self, name: Any, points: Sequence[float], marks: Marks = PLAIN) -> None:
        """`points` are `x1, y1, … x4, y4`, from the object's own top-left, either way round."""
        if len(points) != 8:
            raise ValueError(f"an oriented box has 4 corners, not {len(points) / 2:g}")
        first, second, third, fourth = turns = _turns(points)
        check_finite(points)
        if not (first > 0 and second > 0 and third > 0 and fourth > 0):
            if sum(turn > 0 for turn in turns) == sum(turn < 0 for turn in turns) == 2:
                raise ValueError("the box's sides cross: list its corners in order around it")
            if abs(sum(turns)) < 1e-9:
                raise ValueError("the box has no area: its corners lie on one line")
        if not (0 < points[0] < self.width and 0 < points[1] < self.height) and self.header:
            self._check_overlap(_box_of(Polygons([points]).bounds, 0.0))
        self._append(name, _UNFITTED, marks, None)
        self.corners[len(self.names) - 1] = points

    def add_polygons(
        self, name: Any, outlines: list[Sequence[float]], marks: Marks = PLAIN, bounds: Bounds | None = None
    ) -> None:
        """An object in one or more pieces. Whether a rectangle stands for an oriented box is settled by its class."""
        for outline in outlines:
            if len(outline) < 6 or len(outline) % 2:
                raise ValueError(f"a polygon has an x and a y for each of 3 or more points, not {len(outline)} values")
            check_finite(outline)
        region, points = Polygons(outlines), outlines[0]
        self.add_bounds(name, bounds or region.bounds, marks, region)
        if len(points) == 10 and points[:2] == points[8:]:
            points = points[:8]
        self.polygons[len(self.names) - 1] = points if len(outlines) == 1 and len(points) == 8 else None

    def corners_to_polygons(self) -> None:
        """Takes the objects given by four corners as polygons after all."""
        for index, points in self.corners.items():
            self.regions[index] = Polygons([points])
            self._set_bounds(index, self.regions[index].bounds)
            self.polygons[index] = points
        self.corners = {}

    def _set_bounds(self, index: int, bounds: Bounds) -> None:
        self.rows[index * ROW_LENGTH : index * ROW_LENGTH + 5] = _box_of(bounds, 0.0)

    def ignore(self, region: Region) -> None:
        self.ignored[-1 - len(self.ignored)] = region

    def ignore_last(self, *, keep_object: bool = True) -> None:
        """Makes the pixels of the object just added neither object nor background, as for a crowd."""
        last = len(self.names) - 1
        box = Detections(boxes=self.rows[-ROW_LENGTH:][:5])
        region = self.regions.pop(last, None) or Polygons([self.corners.get(last) or box.corners.ravel().tolist()])
        self.polygons.pop(last, None)
        if keep_object:
            self.ignored[last] = region
        else:
            self.ignore(region)
            self._drop_last()

    def join_last(self, index: int) -> None:
        """Makes the polygon just added a piece of the earlier one at `index`."""
        if index == len(self.names) - 1:
            return
        whole, piece = self.regions[index], self.regions[len(self.names) - 1]
        assert isinstance(whole, Polygons) and isinstance(piece, Polygons)
        self._drop_last()
        whole.outlines.extend(piece.outlines)
        x, y, width, height = self.rows[index * ROW_LENGTH : index * ROW_LENGTH + 4]
        so_far = x - width / 2, y - height / 2, x + width / 2, y + height / 2
        self._set_bounds(index, Polygons([so_far, piece.bounds]).bounds)
        self.polygons[index] = None

    def _drop_last(self) -> None:
        del self.names[-1], self.rows[-ROW_LENGTH:]
        for shapes in (self.corners, self.polygons, self.regions):
            shapes.pop(len(self.names), None)

    def check_mask_size(self, width: int, height: int, *, whole: bool = False) -> None:
        """Refuses a mask that cannot be this image's, before any memory is spent on it."""
        if min(width, height) < 1 or max(width, height) > MAX_MASK_SIDE:
            raise ValueError(f"the mask is {width}×{height}, but each side must be from 1 to {MAX_MASK_SIDE:,}")
        # Tools round a part's edges outwards.
        spare = 0 if whole else 2
        fits = width <= self.width + spare and height <= self.height + spare
        if self.header and not (fits and (not whole or (width, height) == (self.width, self.height))):
            raise ValueError(f"the mask is {width}×{height}, but the image is {self.width}×{self.height}")


def _box_of(bounds: Bounds, angle: float) -> tuple[float, ...]:
    left, top, right, bottom = bounds
    return (left + right) / 2, (top + bottom) / 2, abs(right - left), abs(bottom - top), angle


def check_finite(points: Sequence[float]) -> None:
    if not math.hypot(*points) < MAX_COORDINATE * (1 + len(points)):
        raise ValueError(_NOT_FINITE)
