"""What every trained model is and does, whatever its method."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar, Generic, Self, TypeVar

from fiddlehead.classes import CLASS_COLUMNS, ClassInfo
from fiddlehead.config import Settings, refuse
from fiddlehead.datasets import Dataset, Sample
from fiddlehead.detections import Detections
from fiddlehead.errors import DatasetError
from fiddlehead.files import write_atomically
from fiddlehead.images import ImageSource, Pixels, read_image
from fiddlehead.model_file import Arrays, Header, pack
from fiddlehead.rasters import find_by_window, needs_windows
from fiddlehead.search import Search
from fiddlehead.tables import Table, Tabular

OnProgress = Callable[[str, float], None]
S = TypeVar("S", bound=Settings)


def checked_samples(data: Sequence[Sample]) -> Dataset:
    """Refuses anything but one sample or more."""
    if isinstance(data, str | os.PathLike):
        raise DatasetError(f"expected samples, not a path: pass load_dataset({os.fspath(data)!r})")
    if not isinstance(data, Dataset):
        data = Dataset(data if isinstance(data, Iterable) else [data])
    if not data:
        raise DatasetError("the dataset is empty: it has no images")
    return data


class Model(Tabular, ABC, Generic[S]):
    """A trained detector. It never changes, so any number of threads may share it."""

    method: ClassVar[str]
    settings_type: type[S]

    def __init__(
        self,
        *,
        classes: Sequence[ClassInfo],
        settings: S,
        white: float | None,
        parameters: dict[str, Any],
        arrays: Arrays,
        threads: int | None = None,
    ) -> None:
        """`parameters` (JSON) and `arrays` are the method's own. A subclass validates them here."""
        self.class_info = {info.name: info for info in classes}
        self.settings = settings
        self.white = white
        self.parameters = parameters
        self.arrays = arrays
        self.threads = threads

    @property
    def classes(self) -> list[str]:
        return list(self.class_info)

    @classmethod
    @abstractmethod
    def train(cls, samples: Sequence[Sample], settings: S, on_progress: OnProgress | None) -> Self:
        """Learns from samples that hold at least one object."""

    @abstractmethod
    def find(self, pixels: Pixels, search: Search) -> Detections:
        """Everything that `search` asks for, best first."""

    def search(self, **options: Any) -> Search:
        """`detect`'s options, checked."""
        search = Search.resolve(options)
        refuse(search.unknown_classes(self.classes))
        return search

    def detect(
        self,
        image: ImageSource,
        *,
        min_score: float | Mapping[str, float] | None = None,
        min_size: float | None = None,
        max_size: float | None = None,
        angles: tuple[float, float] | None = None,
        region: tuple[float, float, float, float] | None = None,
        classes: Sequence[str] | None = None,
        max_count: int | None = None,
        bgr: bool = False,
    ) -> Detections:
        """Finds objects in a path, a PIL image, or an H×W or H×W×3 array, and returns them best first.

        Args:
            min_score: One threshold, or one for each class. The default is calibrated; 0 gives every candidate.
            min_size: The smallest √(width·height) to search. The default is just below the training sizes.
            max_size: The largest. The default is the image's.
            angles: Search the headings from the first clockwise to the second, such as `(-20, 20)`.
            region: Search for centres within `(left, top, right, bottom)`. Results keep the image's coordinates.
            classes: Search for these classes only.
            max_count: Report at most this many.
            bgr: The array is in OpenCV's channel order.
        """
        search = self.search(
            min_score=min_score,
            min_size=min_size,
            max_size=max_size,
            angles=angles,
            region=region,
            classes=classes,
            max_count=max_count,
        )
        if needs_windows(image):
            found = find_by_window(self, image, search)
        else:
            found = self.find(read_image(image, bgr=bgr, white=self.white), search)
        found.classes = self.classes
        return found

    def blocks(self) -> list[str | Table]:
        infos = self.class_info.values()
        changes = ", ".join(f"{name}={value!r}" for name, value in self.settings.changes().items())
        depth = "" if self.white is None else f", white at {self.white:g}"
        return [
            f"Model: {self.method}, {changes or 'default settings'}{depth}",
            Table(["class", *CLASS_COLUMNS], [[info.name, *info.cells()] for info in infos]),
            *(f"{info.name}: {advice}" for info in infos for advice in info.advice),
        ]

    def _parts(self) -> dict[str, Any]:
        """The constructor's keywords for this same model."""
        own = {name: getattr(self, name) for name in ("settings", "white", "parameters", "arrays", "threads")}
        return {"classes": list(self.class_info.values()), **own}

    def __reduce__(self) -> tuple[Any, ...]:
        # A subclass holds objects of the extension's, which its constructor builds again.
        return partial(type(self), **self._parts()), ()

    def to_bytes(self) -> bytes:
        """The contents of the model's file."""
        header = Header(
            method=self.method,
            classes=list(self.class_info.values()),
            settings=vars(self.settings),
            white=self.white,
            parameters=self.parameters,
        )
        return pack(header, self.arrays)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model in one step, so that an interruption leaves any earlier file whole."""
        write_atomically(path, self.to_bytes())
