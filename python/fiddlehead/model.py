"""What every trained model is and does, whatever its method."""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from fiddlehead import _core
from fiddlehead.config import Settings, refuse
from fiddlehead.datasets import Sample
from fiddlehead.detections import Detections
from fiddlehead.errors import DatasetError
from fiddlehead.files import write_atomically
from fiddlehead.images import ImageSource, Pixels, read_image
from fiddlehead.search import Search

Arrays = dict[str, NDArray[Any]]
OnProgress = Callable[[str, float], None]
S = TypeVar("S", bound=Settings)

DTYPES = {"U8": "u1", "I8": "i1", "I16": "<i2", "I32": "<i4", "I64": "<i8", "F32": "<f4", "F64": "<f8"}


@dataclass(frozen=True, kw_only=True)
class HeldOut:
    """How a class fared at the default threshold on images that were kept out of training."""

    objects: int
    precision: float
    recall: float


@dataclass(frozen=True, kw_only=True)
class ClassInfo:
    """What a model knows of one class."""

    name: str
    examples: int
    sizes: tuple[float, float]
    """The 2nd and 98th percentiles of the training sizes."""
    min_size: float
    """The smallest size searched by default."""
    min_score: float
    """The default threshold."""
    symmetry: int = 360
    """The smallest turn in degrees that leaves the object alike: 360, 180, 90, 60, or 0 for a round one."""
    oriented: bool = True
    """False where the labels gave no angles to learn from, so that detected angles mean nothing."""
    mirror: bool = False
    """Whether mirror images are found and reported."""
    held_out: HeldOut | None = None
    advice: tuple[str, ...] = ()
    """What training noticed, and the likely causes of poor held-out figures."""


def checked_samples(data: Sequence[Sample]) -> Sequence[Sample]:
    """Refuses anything but one sample or more."""
    if isinstance(data, str | os.PathLike):
        raise DatasetError(f"expected samples, not a path: pass load_dataset({os.fspath(data)!r})")
    if not isinstance(data, Sequence):
        data = list(data) if isinstance(data, Iterable) else [data]
    for index, sample in enumerate(data):
        if not isinstance(sample, Sample):
            raise DatasetError(f"item {index} of the data is a {type(sample).__name__}, not a Sample")
    if not data:
        raise DatasetError("the dataset is empty: it has no images")
    return data


class Model(ABC, Generic[S]):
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

    def detect(self, image: ImageSource, *, bgr: bool = False, **options: Any) -> Detections:
        return self.find(read_image(image, bgr=bgr, white=self.white), self.search(**options))

    def to_bytes(self) -> bytes:
        header = {
            "method": self.method,
            "classes": [asdict(info) for info in self.class_info.values()],
            "settings": asdict(self.settings),
            "white": self.white,
            "parameters": self.parameters,
        }
        names = {np.dtype(code): name for name, code in DTYPES.items()}
        raw = {name: (names[a.dtype], list(a.shape), a.tobytes()) for name, a in self.arrays.items()}
        return _core.pack(json.dumps(header), raw)

    def save(self, path: str | os.PathLike[str]) -> None:
        write_atomically(path, self.to_bytes())
