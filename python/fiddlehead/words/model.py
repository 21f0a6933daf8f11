"""The words model: its training recipe, its masks and its detections."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fiddlehead.config import refuse, unknown
from fiddlehead.datasets import Sample, white_level
from fiddlehead.detections import Detections
from fiddlehead.errors import DatasetError, ImageError, SettingError
from fiddlehead.images import ImageSource, Pixels, read_image
from fiddlehead.model import Model, OnProgress
from fiddlehead.model_file import damaged
from fiddlehead.search import Search
from fiddlehead.words.cache import Cache
from fiddlehead.words.calibration import calibrate, describe_classes, hold_out
from fiddlehead.words.context import ContextVoter, learn_context
from fiddlehead.words.lessons import Lessons
from fiddlehead.words.settings import WordsSettings
from fiddlehead.words.voting import MASK_THRESHOLD, MAX_CLASSES, MAX_PIXELS, Voter
from fiddlehead.words.windows import WindowVoter, learn_windows


def _checked_search(search: Search) -> Search:
    if search.angles and search.angles[1] - search.angles[0] < 360:
        raise SettingError("angles cannot narrow the search of a words model, which finds outlines with no heading")
    return search


def _checked_pixels(pixels: Pixels) -> Pixels:
    height, width = pixels.shape[:2]
    if width * height > MAX_PIXELS:
        raise ImageError(f"the image has {width}×{height} pixels, and the limit for words is {MAX_PIXELS:,}: cut it up")
    return pixels


class WordsModel(Model[WordsSettings]):
    """Finds objects seen from any side, with a mask, and a contour for each."""

    method: ClassVar[str] = "words"
    settings_type = WordsSettings

    def __init__(self, *, cache: Cache | None = None, **parts: Any) -> None:
        super().__init__(**parts)
        if len(self.classes) > MAX_CLASSES:
            raise damaged(f"it claims more than the limit of {MAX_CLASSES} classes")
        stored = self.arrays, self.settings, len(self.classes), self.threads
        dense = self.settings.chosen_classifier == "context"
        self._voter: Voter = ContextVoter(*stored) if dense else WindowVoter(*stored, cache)

    @classmethod
    def train(cls, samples: Sequence[Sample], settings: WordsSettings, on_progress: OnProgress | None) -> Self:
        # Where the cache lies is no part of the model.
        cache, settings = Cache(settings.cache), replace(settings, cache=None)
        samples = list(samples)
        classes = describe_classes(samples, settings.rotations)
        if len(classes) > MAX_CLASSES:
            raise DatasetError(f"the labels name {len(classes)} classes, and the limit for words is {MAX_CLASSES}")
        kept, held = hold_out(samples, settings.holdout, settings.seed)
        lessons = Lessons(
            samples=samples,
            trial=kept if held else None,
            classes=classes,
            settings=settings,
            white=white_level(samples),
            cache=cache,
            on_progress=on_progress or (lambda stage, fraction: None),
        )
        final, trial = (learn_context if settings.chosen_classifier == "context" else learn_windows)(lessons)
        build = partial(cls, settings=settings, white=lessons.white, parameters={})
        if trial is None:
            return build(classes=lessons.classes, arrays=final)
        model, everything = build(classes=lessons.classes, arrays=trial, cache=cache), Search(min_score=0)
        found: list[Detections] = []
        for sample in held:
            lessons.on_progress("thresholds", len(found) / len(held))
            found.append(model.find(sample.read(lessons.white), everything))
        return build(classes=calibrate(lessons.classes, found, held), arrays=final)

    def caching(self, cache: Cache) -> Self:
        """The same model, but keeping in `cache` the keypoints of the images that it is shown."""
        return type(self)(cache=cache, **self._parts())

    @property
    def mask_threshold(self) -> float:
        """The model's own mask is where `segment` is at least this."""
        return MASK_THRESHOLD

    def segment(self, image: ImageSource, label: str | None = None, *, bgr: bool = False) -> NDArray[np.float32]:
        """An H×W array of the probability that each pixel is of the class `label`, or of any class."""
        refuse([] if label is None or label in self.classes else [unknown("class", label, self.classes)])
        pixels = _checked_pixels(read_image(image, bgr=bgr, white=self.white))
        if not pixels.size:
            return np.zeros(pixels.shape[:2], np.float32)
        return self._voter.segment(pixels, None if label is None else self.classes.index(label))

    def search(self, **options: Any) -> Search:
        return _checked_search(super().search(**options))

    def find(self, pixels: Pixels, search: Search) -> Detections:
        infos, smallest = list(self.class_info.values()), _checked_search(search).min_size
        zoom = max(1, min(info.min_size for info in infos) / smallest) if smallest else 1
        turned = [info.oriented for info in infos]
        candidates = self._voter.candidates(_checked_pixels(pixels), turned, zoom) if pixels.size else []
        rows = []
        for index, score, (contour, (x, y, width, height, angle)) in candidates:
            info = infos[index]
            if score < search.threshold(info.name, info.min_score) or width * height < (smallest or info.min_size) ** 2:
                continue
            if info.oriented and (width > height) != (info.aspect > 1):
                width, height, angle = height, width, angle + 90
            cut = contour.min() <= 0 or (contour >= pixels.shape[1::-1]).any()
            rows.append(((x, y, width, height, angle), score, info.name, cut, contour.astype(np.float64)))
        columns = ("boxes", "scores", "labels", "truncated", "contours")
        found: dict[str, Any] = {name: [row[place] for row in rows] for place, name in enumerate(columns)}
        return search.narrow(Detections(**found))

    def figures(self, image: ImageSource, *, bgr: bool = False) -> dict[str, Image.Image]:
        """Pictures of the "votes" and, where there are windows, of the "keypoints" and the "preprocessed" image."""
        from fiddlehead.words.figures import draw_keypoints, draw_votes

        pixels = read_image(image, bgr=bgr, white=self.white)
        probabilities = self.segment(pixels)
        pictures = {"votes": draw_votes(probabilities)}
        if isinstance(self._voter, WindowVoter) and pixels.size:
            describer = self._voter.describer
            pictures["keypoints"] = draw_keypoints(pixels, describer(pixels), probabilities)
            pictures["preprocessed"] = Image.fromarray(describer.preprocess(pixels)).resize(pictures["votes"].size)
        return pictures
