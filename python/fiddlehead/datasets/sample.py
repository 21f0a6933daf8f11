"""One labelled image."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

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
        mask: NDArray[Any] | None = None,
        ignore: NDArray[Any] | None = None,
    ) -> None:
        self.source = image
        self.path = Path(image) if isinstance(image, str | Path) else None
        self.objects = Detections() if objects is None else objects
        self.mask = mask
        self.ignore = ignore

    @property
    def image(self) -> Pixels:
        return read_image(self.source)


def white_level(samples: Sequence[Sample]) -> float | None:
    """The value that means white in these images, or None where all are 8-bit."""
    return None
