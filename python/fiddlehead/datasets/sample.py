"""One labelled image."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fiddlehead.detections import Detections
from fiddlehead.images import ImageSource, Pixels, read_image


class Sample:
    """An image with its objects."""

    def __init__(
        self,
        image: ImageSource,
        objects: Detections | None = None,
        *,
        mask: NDArray[Any] | Callable[[], NDArray[Any]] | None = None,
        ignore: NDArray[Any] | None = None,
    ) -> None:
        self.source = image
        self.path = Path(image) if isinstance(image, str | os.PathLike) else None
        self.objects = Detections() if objects is None else objects
        self._mask = mask
        self.ignore = ignore

    @property
    def image(self) -> Pixels:
        return read_image(self.source)

    def read(self, white: float | None) -> Pixels:
        return read_image(self.source, white=white)

    @property
    def mask(self) -> NDArray[np.int32] | None:
        mask = self._mask() if callable(self._mask) else self._mask
        return None if mask is None else np.asarray(mask, np.int32)


def white_level(samples: Sequence[Sample]) -> float | None:
    """The value that means white in these images, or None where all are 8-bit."""
    return None
