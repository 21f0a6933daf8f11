"""The pixels of one object, kept small and painted into a mask only when one is needed."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

Bounds = tuple[float, float, float, float]
ELLIPSE_POINTS = 64


class Region(Protocol):
    @property
    def bounds(self) -> Bounds:
        """Left, top, right and bottom."""

    def paint(self, canvas: NDArray[Any], value: int) -> None:
        """Sets the region's pixels, of which some may lie outside the canvas."""


@dataclass(frozen=True, slots=True)
class Polygons:
    """Outlines, each as `x1, y1, x2, y2, …`. A pixel belongs if its centre is inside any of them."""

    outlines: list[Sequence[float]]

    @classmethod
    def ellipse(cls, x: float, y: float, width: float, height: float, angle: float) -> Self:
        steps = np.linspace(0, 2 * np.pi, ELLIPSE_POINTS, endpoint=False)
        offsets = (width * np.cos(steps) + 1j * height * np.sin(steps)) / 2
        return cls([(complex(x, y) + offsets * np.exp(1j * math.radians(angle))).view(float).tolist()])

    @property
    def bounds(self) -> Bounds:
        points = self.outlines[0] if len(self.outlines) == 1 else [v for outline in self.outlines for v in outline]
        xs, ys = points[::2], points[1::2]
        return min(xs), min(ys), max(xs), max(ys)

    def paint(self, canvas: NDArray[Any], value: int) -> None:
        height, width = canvas.shape
        for outline in self.outlines:
            x, y = np.array(outline, float).reshape(-1, 2).T - 0.5
            next_x, next_y = np.roll(x, -1), np.roll(y, -1)
            first, last = np.ceil(np.sort([y, next_y], axis=0)).clip(0, height).astype(int)
            edges, rows = _ranges(first, last)
            crossings = x[edges] + (rows - y[edges]) / (next_y - y)[edges] * (next_x - x)[edges]
            columns = np.ceil(crossings).clip(0, width).astype(int)
            order = np.lexsort((columns, rows))
            for row, (start, end) in zip(rows[order][::2], columns[order].reshape(-1, 2).tolist(), strict=True):
                canvas[row, start:end] = value


@dataclass(frozen=True, slots=True)
class Runs:
    """Stretches of rows, or with `by_column` of columns: N×3, each `(line, start, end)`."""

    runs: NDArray[np.integer[Any]]
    by_column: bool = False

    @classmethod
    def of_bitmap(cls, bitmap: NDArray[Any], left: int = 0, top: int = 0) -> Self:
        return cls(_runs_in(bitmap != 0)[0] + (top, left, left))

    @classmethod
    def of_counts(cls, counts: Sequence[int] | NDArray[Any], length: int, lines: int, *, by_column: bool) -> Self:
        """From lengths that alternate between background and object, through `lines` lines of `length` pixels."""
        ends = np.cumsum(np.array(counts, np.int64).reshape(len(counts)))
        if not len(ends) or ends[-1] != length * lines or (np.diff(ends, prepend=0) < 0).any():
            raise ValueError(f"the mask's run lengths do not add up to its {length * lines:,} pixels")
        starts, ends = ends[: len(ends) // 2 * 2].reshape(-1, 2).T
        starts, ends = starts[starts < ends], ends[starts < ends]
        owners, line = _ranges(starts // length, (ends - 1) // length + 1)
        stretches = (np.stack([starts, ends], axis=1)[owners] - (line * length)[:, None]).clip(0, length)
        return cls(np.column_stack([line, stretches]), by_column)

    @property
    def bounds(self) -> Bounds:
        if not len(self.runs):
            raise ValueError("the mask is empty")
        (top, left, _), (last, _, right) = self.runs.min(axis=0).tolist(), self.runs.max(axis=0).tolist()
        return (top, left, last + 1, right) if self.by_column else (left, top, right, last + 1)

    def paint(self, canvas: NDArray[Any], value: int) -> None:
        lines = canvas.T if self.by_column else canvas
        for line, start, end in self.runs.tolist():
            if 0 <= line < len(lines) and end > 0:
                lines[line, max(start, 0) : end] = value


def split_mask(mask: NDArray[Any], *, connected: bool = True) -> Iterator[tuple[int, Runs]]:
    """The pixels of each value but 0, with that value. With `connected`, parts that do not touch come separately."""
    runs, values = _runs_in(mask)
    groups = _connected(runs, values, mask.shape[1]) if connected else np.zeros(len(runs), int)
    order = np.lexsort((groups, values))
    cuts = np.flatnonzero((np.diff(groups[order]) != 0) | (np.diff(values[order]) != 0)) + 1
    for members in np.split(order, cuts) if len(order) else ():
        yield int(values[members[0]]), Runs(runs[members])


def _ranges(starts: NDArray[Any], ends: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Every integer in each `[start, end)`, after the index of the range that it came from."""
    lengths = ends - starts
    owners = np.repeat(np.arange(len(starts)), lengths)
    return owners, np.arange(len(owners)) + (ends - np.cumsum(lengths))[owners]


def _runs_in(mask: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The stretches of one value other than 0 along each row, and those values."""
    height, width = mask.shape
    edges = np.ones((height, width + 1), bool)
    np.not_equal(mask[:, 1:], mask[:, :-1], out=edges[:, 1:-1])
    rows, columns = np.divmod(np.flatnonzero(edges), width + 1)
    runs = np.column_stack([rows[:-1], columns[:-1], columns[1:]])[columns[:-1] < width]
    values = mask[runs[:, 0], runs[:, 1]].astype(np.int64)
    return runs[values != 0], values[values != 0]


def _connected(runs: NDArray[Any], values: NDArray[Any], width: int) -> NDArray[Any]:
    """For each run, the first of the runs of its value that it is joined to, at a side or a corner."""
    stride = width + 2
    starts, ends = runs[:, 0] * stride + runs[:, 1:].T
    lower, upper = _ranges(np.searchsorted(ends, starts - stride), np.searchsorted(starts, ends - stride, "right"))
    alike = values[lower] == values[upper]
    lower, upper = lower[alike], upper[alike]
    groups = np.arange(len(runs))
    while (groups[lower] != groups[upper]).any():
        np.minimum.at(groups, np.maximum(groups[lower], groups[upper]), np.minimum(groups[lower], groups[upper]))
        while (groups[groups] != groups).any():
            groups = groups[groups]
    return groups
