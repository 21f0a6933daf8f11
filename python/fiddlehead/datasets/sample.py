"""One labelled image."""

import os
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fiddlehead.datasets.problems import Problems
from fiddlehead.datasets.regions import split_mask
from fiddlehead.detections import Detections
from fiddlehead.errors import DatasetError, FiddleheadError
from fiddlehead.images import (
    ImageSource,
    Pixels,
    check_image,
    image_size,
    read_header,
    read_image,
    read_values,
    white_in,
)
from fiddlehead.tables import Table, Tabular

Painter = Callable[[], NDArray[Any]]


class Sample(Tabular):
    """An image with its objects, given as `Detections` or as N×5 boxes.

    `mask` is 0 on the background and i + 1 on `objects[i]`; a boolean mask is shared out among the objects. Given a
    mask alone, each of its connected parts is an object. `ignore` marks pixels that are neither object nor background.
    Each of the three may be a function, which is called when the value is needed. Where `objects` is one, the mask
    must be numbered already.
    """

    def __init__(
        self,
        image: ImageSource,
        objects: Detections | ArrayLike | Callable[[], Detections] | None = None,
        *,
        mask: ArrayLike | Painter | None = None,
        ignore: ArrayLike | Painter | None = None,
    ) -> None:
        self.source = image
        self._mask = mask if mask is None or callable(mask) else self._plane("mask", mask)
        self._ignore = ignore if ignore is None or callable(ignore) else self._plane("ignore", ignore)
        if objects is None and mask is not None:
            objects, self._mask = _objects_in(_painted(self._mask))
        if callable(objects):
            self._read_objects = objects
        else:
            self.objects = objects if isinstance(objects, Detections) else Detections(boxes=objects)
            if isinstance(self._mask, np.ndarray):
                self._mask = _numbered(self._mask, self.objects)
            elif self._mask is not None:
                self._mask = partial(_numbered, self._mask, self.objects)

    @cached_property
    def objects(self) -> Detections:
        return self._read_objects()

    @cached_property
    def path(self) -> Path | None:
        return Path(self.source) if isinstance(self.source, str | os.PathLike) else None

    @cached_property
    def size(self) -> tuple[int, int]:
        """The image's width and height."""
        return image_size(self.source)

    @property
    def image(self) -> Pixels:
        """The 8-bit pixels, decoded afresh each time."""
        return read_image(self.source)

    def read(self, white: float | None) -> Pixels:
        """The pixels, with a deep image's value `white` as 255."""
        return read_image(self.source, white=white)

    @property
    def has_mask(self) -> bool:
        return self._mask is not None

    @property
    def mask(self) -> NDArray[np.int32] | None:
        return None if self._mask is None else _painted(self._mask).astype(np.int32, copy=False)

    @property
    def ignore(self) -> NDArray[np.bool_] | None:
        return None if self._ignore is None else _painted(self._ignore).astype(bool, copy=False)

    def blocks(self) -> list[str | Table]:
        masked = ", with a mask" if self.has_mask else ""
        return [f"Sample: {self.path or 'an image in memory'}{masked}", *self.objects.blocks()]

    def _plane(self, name: str, values: ArrayLike) -> NDArray[Any]:
        plane = np.asarray(values)
        if plane.shape != self.size[::-1]:
            raise DatasetError(f"the shape of {name} is {plane.shape}, but the image's is {self.size[::-1]}")
        if (
            plane.dtype.kind not in "buif"
            or plane.min(initial=0) < 0
            or (plane.dtype.kind == "f" and (plane % 1).any())
        ):
            raise DatasetError(f"{name} must hold booleans or whole numbers from 0")
        return plane


def _painted(plane: Any) -> NDArray[Any]:
    return np.asarray(plane() if callable(plane) else plane)


def _objects_in(mask: NDArray[Any]) -> tuple[Detections, NDArray[np.int32]]:
    parts = [part for _, part in split_mask(mask)]
    numbered = np.zeros(mask.shape, np.int32)
    for number, part in enumerate(parts, 1):
        part.paint(numbered, number)
    bounds = np.reshape([part.bounds for part in parts], (-1, 2, 2))
    boxes = np.column_stack([bounds.mean(axis=1), bounds[:, 1] - bounds[:, 0], np.zeros(len(parts))])
    return Detections(boxes=boxes), numbered


def _numbered(plane: NDArray[Any] | Painter, objects: Detections) -> NDArray[Any]:
    """`mask` in the objects' numbers. Of a two-valued mask, each pixel goes to the box that it lies deepest in."""
    mask = _painted(plane)
    marked = mask[mask > 0]
    if not marked.size:
        return mask
    if not len(objects) or marked.min() != marked.max():
        if marked.max() > len(objects):
            raise DatasetError(f"the mask holds the number {int(marked.max())}, but there are {len(objects)} objects")
        return mask
    if 1 < marked[0] <= len(objects):
        return mask
    rows, columns = np.nonzero(mask)
    pixels = columns + 0.5 + 1j * (rows + 0.5)
    nearest, owners = np.full(len(pixels), np.inf), np.ones(len(pixels), np.int32)
    for number, (x, y, width, height, angle) in enumerate(objects.boxes, 1):
        offsets = (pixels - complex(x, y)) * np.exp(-1j * np.radians(angle))
        distance = np.maximum(abs(offsets.real) - width / 2, abs(offsets.imag) - height / 2)
        owners[distance < nearest] = number
        nearest = np.minimum(nearest, distance)
    numbered = np.zeros(mask.shape, np.int32)
    numbered[rows, columns] = owners
    return numbered


def white_level(samples: Sequence[Sample]) -> float | None:
    """The value that means white in these images, or None where all are 8-bit."""
    deep = (sample.source for sample in samples if read_header(sample.source).deep)
    return max((white_in(read_values(source)) for source in deep), default=None)


def check_images(samples: Sequence[Sample]) -> None:
    """Raises one error that lists every image that is missing, cut short or otherwise unreadable."""
    problems = Problems()
    for index, sample in enumerate(samples):
        try:
            check_image(sample.source)
        except FiddleheadError as error:
            problems.add(str(error) if sample.path else f"sample {index}: {error}")
    problems.raise_any()
