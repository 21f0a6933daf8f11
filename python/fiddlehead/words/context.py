"""The default method: dense words vote, and a small network weighs the votes with their context."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fiddlehead import _core
from fiddlehead.datasets import Sample
from fiddlehead.errors import ImageError
from fiddlehead.images import Pixels
from fiddlehead.model_file import Arrays, damaged
from fiddlehead.words.clustering import DESCRIPTORS_PER_WORD, make_vocabulary
from fiddlehead.words.lessons import Lessons, fingerprint, owners_of
from fiddlehead.words.settings import WordsSettings
from fiddlehead.words.stored import take
from fiddlehead.words.voting import MASK_THRESHOLD, MAX_PIXELS, Candidate

# Images are resized if the median object is outside the first range, to bring it to the nearer end of the second.
SUITABLE_SIZES, RESIZED_SIZES = (64, 200), (80, 160)
MIN_SCALE, MAX_SCALE = 0.01, 4
# The pixels that training holds at once, at 6 bytes each. Larger datasets are read in parts.
PIXELS_IN_MEMORY = 80_000_000
STEPS_PER_ROOT_MEGAPIXEL, MIN_STEPS, MAX_STEPS = 350, 300, 4000
# The share of the steps that the trial model takes. The final one goes on from it, with every image.
TRIAL_SHARE = 0.7


def _scaled(width: int, height: int, scale: float) -> tuple[int, int]:
    return max(1, round(width * scale)), max(1, round(height * scale))


def _checked_size(width: int, height: int, scale: float, name: object) -> tuple[int, int]:
    size = _scaled(width, height, scale)
    # The coarsest cells are 64 pixels wide, so a thin strip costs as much as one of that width.
    if max(size[0], 64) * max(size[1], 64) > MAX_PIXELS:
        raise ImageError(
            f"{name} is read at {size[0]}×{size[1]} pixels, and the limit for words is {MAX_PIXELS:,}: cut it up"
        )
    return size


class ContextVoter:
    def __init__(self, arrays: Arrays, settings: WordsSettings, classes: int, threads: int | None) -> None:
        self.scale, self.image_size = take(arrays, "sizing", np.float64, 2).tolist()
        if not MIN_SCALE <= self.scale <= MAX_SCALE or self.image_size < 1:
            raise damaged("its scale or its images' size is out of range")
        centres = take(arrays, "centres", np.uint8, settings.words, 128)
        self.core = _core.Segmenter(centres, classes, take(arrays, "weights", np.float32, None), threads)

    def _sizes(self, pixels: Pixels, zoom: float) -> list[tuple[int, int]]:
        """The sizes to read the image at: `zoom` times the trained scale, then halves while it is unusually large."""
        height, width = pixels.shape[:2]
        scales = [self.scale * 2**octave for octave in range(round(math.log2(min(zoom, 4))), -1, -1)]
        while math.sqrt(width * height) * scales[-1] / 2 >= 0.7 * max(self.image_size, 256):
            scales.append(scales[-1] / 2)
        return [_checked_size(width, height, scale, "the image") for scale in scales]

    def segment(self, pixels: Pixels, index: int | None) -> NDArray[np.float32]:
        return self.core.segment(pixels, self._sizes(pixels, 1), index)

    def candidates(self, pixels: Pixels, turned: list[bool], zoom: float) -> list[Candidate]:
        return self.core.objects(pixels, self._sizes(pixels, zoom), MASK_THRESHOLD, turned)


def _scale_for(samples: Sequence[Sample]) -> float:
    size = float(np.median(np.concatenate([sample.objects.sizes[~sample.objects.difficult] for sample in samples])))
    if SUITABLE_SIZES[0] <= size <= SUITABLE_SIZES[1]:
        return 1.0
    # Enlarging must leave room under the limit for images somewhat larger than these.
    room = max(1, math.sqrt(MAX_PIXELS / 2 / max(math.prod(sample.size) for sample in samples)))
    return float(np.clip(np.clip(size, *RESIZED_SIZES) / max(size, 1), MIN_SCALE, min(MAX_SCALE, room)))


class _Shelf:
    """Hands out the samples as the core's scenes, as many at a time as memory allows."""

    def __init__(self, lessons: Lessons, scale: float) -> None:
        self.lessons = lessons
        self.scale = scale
        self.sizes = {id(one): _checked_size(*one.size, scale, one.path or "an image") for one in lessons.samples}
        self.random = np.random.default_rng(lessons.settings.seed)
        self.loaded: dict[int, _core.WordsScene] = {}

    def pixels(self, samples: Sequence[Sample]) -> list[int]:
        return [math.prod(self.sizes[id(sample)]) for sample in samples]

    def parts(self, samples: Sequence[Sample]) -> list[list[Sample]]:
        count = min(len(samples), math.ceil(sum(self.pixels(samples)) / PIXELS_IN_MEMORY))
        parts = np.array_split(self.random.permutation(len(samples)), count)
        return [[samples[index] for index in sorted(part)] for part in parts]

    def scenes(self, samples: Sequence[Sample]) -> list[_core.WordsScene]:
        self.loaded = {id(one): self.loaded[id(one)] for one in samples if id(one) in self.loaded}
        missing = [sample for sample in samples if id(sample) not in self.loaded]
        self.loaded.update(zip(map(id, missing), self.lessons.each("images", self._scene, missing), strict=True))
        return [self.loaded[id(sample)] for sample in samples]

    def _scene(self, sample: Sample) -> _core.WordsScene:
        pixels = sample.read(self.lessons.white)
        owners = Image.fromarray(owners_of(sample, pixels.shape))
        resized = np.asarray(owners.resize(self.sizes[id(sample)], Image.Resampling.NEAREST))
        boxes = sample.objects.boxes * [*[self.scale] * 4, 1]
        return _core.WordsScene(pixels, resized, boxes, self.lessons.class_indices(sample))


def _learn(lessons: Lessons) -> Arrays:
    """The final model's arrays, and the trial model's weights if there is one."""
    settings = lessons.settings
    scale = settings.scale or _scale_for(lessons.samples)
    shelf = _Shelf(lessons, scale)
    pixels = shelf.pixels(lessons.samples)
    suited = round(STEPS_PER_ROOT_MEGAPIXEL * math.sqrt(sum(pixels) / 1e6))
    steps = settings.steps or min(max(suited, MIN_STEPS), MAX_STEPS)
    variety = settings.flips, any(info.oriented for info in lessons.classes)

    some = shelf.parts(lessons.trial or lessons.samples)[0]
    count = DESCRIPTORS_PER_WORD * settings.words
    descriptors = _core.sample_descriptors(shelf.scenes(some), *variety, count, settings.seed)
    lessons.on_progress("vocabulary", 0.0)
    centres = np.rint(make_vocabulary(descriptors, settings, lessons.cache)).astype(np.uint8)
    arrays: Arrays = {"centres": centres, "sizing": np.array([scale, math.sqrt(np.median(pixels))])}

    trainer = _core.WordsTrainer(centres, len(lessons.classes), *variety, steps, settings.seed)
    first = round(steps * TRIAL_SHARE) if lessons.trial else 0
    for name, samples, count in (("trial", lessons.trial, first), ("weights", lessons.samples, steps - first)):
        if samples:
            parts = shelf.parts(samples)
            for part, share in zip(parts, np.array_split(range(count), len(parts)), strict=True):
                trainer.learn(shelf.scenes(part), len(share), lessons.on_progress)
            arrays[name] = trainer.weights()
    return arrays


def learn_context(lessons: Lessons) -> tuple[Arrays, Arrays | None]:
    """The arrays of the final model, and of the trial model if there is one."""

    def sources() -> Iterator[object]:
        yield lessons.settings
        yield from lessons.each("images", lambda sample: fingerprint(sample, lessons.white), lessons.samples)

    arrays = lessons.cache.through("classifiers", sources(), lambda: _learn(lessons))
    trial = arrays.pop("trial", None)
    return arrays, None if trial is None else {**arrays, "weights": trial}
