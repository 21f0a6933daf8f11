"""The training data as both ways of voting need it: a class for each object, and an owner for each pixel."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from fiddlehead import _core
from fiddlehead.classes import ClassInfo
from fiddlehead.datasets import Sample
from fiddlehead.errors import DatasetError
from fiddlehead.model import OnProgress
from fiddlehead.words.cache import Cache, digest
from fiddlehead.words.settings import WordsSettings

T = TypeVar("T")
Item = TypeVar("Item")

# The owner of a pixel that is neither object nor background.
IGNORED = 65535


def in_parallel(work: Callable[[Item], T], items: Sequence[Item]) -> Iterator[T]:
    """The results in order. Decoding and OpenCV release the GIL, so this uses as many threads as the core does."""
    from concurrent.futures import ThreadPoolExecutor

    threads = _core.thread_count()
    with ThreadPoolExecutor(threads) as pool:
        # Batches bound the results that wait in memory.
        for first in range(0, len(items), 8 * threads):
            yield from pool.map(work, items[first : first + 8 * threads])


def owners_of(sample: Sample, shape: tuple[int, ...]) -> NDArray[np.uint16]:
    """For each pixel, 0 for the background, `IGNORED`, or 1 plus its object's index.

    Boxes stand in where there is no mask. Difficult objects are ignored.
    """
    objects, mask, ignore = sample.objects, sample.mask, sample.ignore
    name = sample.path or "a sample"
    for noun, array in (("mask", mask), ("ignored region", ignore)):
        if array is not None and array.shape != shape[:2]:
            raise DatasetError(f"{name}: the {noun} has shape {array.shape}, but the image has {shape[:2]}")
    if len(objects) >= IGNORED:
        raise DatasetError(f"{name}: it has {len(objects)} objects, and the limit for words is {IGNORED - 1}")
    if mask is None:
        canvas = Image.new("I", (shape[1], shape[0]))
        # Smaller boxes go on top. Pillow draws in pixel indices and includes the edge.
        inset = objects.replace(boxes=objects.boxes - np.minimum(objects.boxes, 1) * [0, 0, 1, 1, 0]).corners
        for index in np.argsort(-objects.sizes, kind="stable").tolist():
            ImageDraw.Draw(canvas).polygon(inset[index].ravel().tolist(), fill=index + 1)
        mask = np.asarray(canvas)
    elif mask.min() < 0 or mask.max() > len(objects):
        raise DatasetError(f"{name}: the mask holds values outside 0 to {len(objects)}, the number of objects")
    owners = mask.astype(np.uint16)
    if ignore is not None:
        owners[ignore & (owners == 0)] = IGNORED
    if objects.difficult.any():
        owners[np.isin(owners, np.flatnonzero(objects.difficult) + 1)] = IGNORED
    return owners


def fingerprint(sample: Sample, white: float | None = None) -> str:
    """A hash of all that training reads of a sample."""
    pixels, objects = sample.read(white), sample.objects
    return digest([pixels, owners_of(sample, pixels.shape), objects.boxes, objects.labels.tolist(), objects.difficult])


@dataclass(frozen=True, kw_only=True)
class Lessons:
    """One training job."""

    samples: Sequence[Sample]
    trial: Sequence[Sample] | None
    """What a trial model learns from, if any images are held out."""
    classes: Sequence[ClassInfo]
    settings: WordsSettings
    white: float | None
    cache: Cache
    on_progress: OnProgress

    def class_indices(self, sample: Sample) -> list[int]:
        """The class of each object. One that the model lacks is only ever difficult, so any index serves."""
        indices = {info.name: index for index, info in enumerate(self.classes)}
        return [indices.get(name, 0) for name in sample.objects.labels.tolist()]

    def each(self, stage: str, work: Callable[[Item], T], items: Sequence[Item]) -> list[T]:
        """The results of `work` in parallel, with its progress reported."""
        results: list[T] = []
        self.on_progress(stage, 0.0)
        for result in in_parallel(work, items):
            results.append(result)
            self.on_progress(stage, len(results) / len(items))
        return results
