"""The paper's method: a classifier of word histograms votes for the pixels of sliding windows."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fiddlehead import _core
from fiddlehead.datasets import Sample
from fiddlehead.errors import DatasetError
from fiddlehead.images import Pixels
from fiddlehead.model_file import Arrays, damaged
from fiddlehead.words import fitting
from fiddlehead.words.cache import Cache
from fiddlehead.words.classifiers import Features, load_classifier
from fiddlehead.words.clustering import make_vocabulary
from fiddlehead.words.keypoints import LAYOUTS, Describer, Keypoints
from fiddlehead.words.lessons import IGNORED, Lessons, owners_of
from fiddlehead.words.matchers import Matcher
from fiddlehead.words.settings import WINDOWS, WordsSettings
from fiddlehead.words.stored import take
from fiddlehead.words.voting import MASK_THRESHOLD, Candidate

# A window is a sample of a class that has this share of its keypoints, or of the background if that has this share.
OBJECT_SHARE, BACKGROUND_SHARE = 0.5, 0.9
# About how many windows are kept as samples, over all images. An SVM's time grows with their square.
WINDOW_SAMPLES = 4000


class TooFewSamplesError(DatasetError):
    """The images give too few histograms of some class."""


def sliding_windows(settings: WordsSettings, shape: tuple[int, ...]) -> NDArray[np.uintp]:
    """Rows of left, top, right and bottom, in an image of that shape."""
    rows = []
    for share, places in settings.window_sizes():
        top, left = np.indices((places, places)).reshape(2, -1) * share * settings.window_step
        rows.append(np.column_stack([left, top, left + share, top + share]))
    return np.asarray(np.rint(np.vstack(rows) * [shape[1], shape[0], shape[1], shape[0]]), np.uintp)


def _normalised(counts: Features, settings: WordsSettings) -> tuple[Features, NDArray[np.bool_]]:
    """The histograms of those rows that have enough keypoints, and which rows they are."""
    totals = counts.sum(axis=1)
    enough = totals >= settings.min_keypoints
    shares = counts[enough] / totals[enough, None]
    return np.sqrt(shares) if settings.histogram == "roots" else shares, enough


class WindowVoter:
    def __init__(
        self, arrays: Arrays, settings: WordsSettings, classes: int, threads: int | None, cache: Cache | None = None
    ) -> None:
        self.settings = settings
        self.threads = threads
        dtype = np.uint8 if settings.binary else np.float32
        centres = take(arrays, "centres", dtype, settings.words, LAYOUTS[settings.descriptor][0])
        if abs(centres).max() > 255:
            raise damaged("its words lie outside the range of its descriptors")
        parts: dict[str, Arrays] = {}
        for key, array in arrays.items():
            index, _, name = key.rpartition(".")
            parts.setdefault(index, {})[name] = array
        self.classifiers = [
            load_classifier(settings.chosen_classifier, parts.get(str(index), {}), settings.words, threads)
            for index in range(classes)
        ]
        self.describer = Describer(settings, cache or Cache(), threads)
        self.matcher = Matcher(centres, settings, threads)

    def _masks(self, pixels: Pixels, indices: Sequence[int]) -> Iterator[NDArray[np.float32]]:
        """For each class, votes / (votes + the votes that the mask needs), which is a half at the threshold."""
        settings, keypoints = self.settings, self.describer(pixels)
        windows = sliding_windows(settings, pixels.shape)
        words = self.matcher(keypoints.descriptors)
        counts = _core.window_histograms(windows, keypoints.points, words, settings.words, self.threads)
        histograms, enough = _normalised(counts, settings)
        for index in indices:
            # Arrays that were altered can overflow, and NaN casts no vote.
            with np.errstate(all="ignore"):
                voting = windows[enough][self.classifiers[index](histograms) > settings.vote_above]
            votes = _core.window_coverage(voting, pixels.shape[1], pixels.shape[0])
            needed = max(settings.vote_share * len(windows), settings.peak_share * float(votes.max()), 1)
            yield np.divide(votes, votes + np.float32(needed), out=votes)

    def segment(self, pixels: Pixels, index: int | None) -> NDArray[np.float32]:
        masks = self._masks(pixels, range(len(self.classifiers)) if index is None else [index])
        best = next(masks)
        for mask in masks:
            np.maximum(best, mask, out=best)
        return best

    def candidates(self, pixels: Pixels, turned: list[bool], zoom: float) -> list[Candidate]:
        # Windows are shares of the image, so they search the same sizes at any zoom.
        return [
            (index, peak, shape)
            for index, mask in enumerate(self._masks(pixels, range(len(turned))))
            for peak, shape in _core.blobs(mask, MASK_THRESHOLD, turned[index])
        ]


@dataclass(frozen=True)
class _Labelled:
    """An image's keypoints, and for each 0 if it is on the background, or 1 plus its class's index."""

    keypoints: Keypoints
    labels: NDArray[np.uint32]
    shape: tuple[int, ...]


def _label(sample: Sample, describer: Describer, lessons: Lessons) -> _Labelled:
    pixels = sample.read(lessons.white)
    found = describer(pixels)
    owners = found.read(owners_of(sample, pixels.shape))
    known = owners != IGNORED
    labels = (np.array([-1, *lessons.class_indices(sample)]) + 1)[owners[known]]
    kept = Keypoints(found.points[known], found.sizes[known], found.descriptors[known])
    return _Labelled(kept, labels.astype(np.uint32), pixels.shape[:2])


def _samples_of(image: _Labelled, matcher: Matcher, version: str | None, lessons: Lessons) -> Arrays:
    """The histograms that one image gives, and their labels. `version` is OpenCV's."""
    settings, labels = lessons.settings, len(lessons.classes) + 1
    limit = max(1, WINDOW_SAMPLES // (2 * len(lessons.samples)))

    def make() -> Arrays:
        points, words = image.keypoints.points, matcher(image.keypoints.descriptors)
        if settings.samples == "images":
            kinds = np.unique(image.labels)
            tallies = [np.bincount(words[image.labels == kind], minlength=settings.words) for kind in kinds]
            counts = np.array(tallies, np.float32).reshape(-1, settings.words)
        else:
            windows = sliding_windows(settings, image.shape)
            windows = np.random.default_rng([settings.seed, len(points)]).permutation(windows)
            mixes = _core.window_histograms(windows, points, image.labels, labels, None)
            kinds, totals = mixes.argmax(axis=1).astype(np.uint32), mixes.sum(axis=1)
            clear = mixes.max(axis=1) >= totals * np.where(kinds > 0, OBJECT_SHARE, BACKGROUND_SHARE)
            clear &= totals >= settings.min_keypoints
            chosen = np.hstack([np.flatnonzero(clear & side)[:limit] for side in (kinds > 0, kinds == 0)])
            counts = _core.window_histograms(windows[chosen], points, words, settings.words, None)
            kinds = kinds[chosen]
        histograms, enough = _normalised(counts, settings)
        return {"histograms": histograms, "labels": kinds[enough]}

    choices = settings.values("descriptor", "matcher", "seed", "samples", "histogram", "min_keypoints", *WINDOWS)
    sources = *vars(image.keypoints).values(), image.labels, image.shape, matcher.centres, version
    return lessons.cache.through("samples", (*sources, choices, labels, limit), make)


def _classifiers(parts: Sequence[Arrays], lessons: Lessons) -> Arrays:
    settings = lessons.settings
    histograms, labels = (np.concatenate([part[name] for part in parts]) for name in ("histograms", "labels"))

    def make() -> Arrays:
        arrays = {}
        for index, info in enumerate(lessons.classes):
            lessons.on_progress("classifier", index / len(lessons.classes))
            wanted = labels == index + 1
            if min(wanted.sum(), (~wanted).sum()) < fitting.FOLDS or not np.ptp(histograms, axis=0).any():
                raise TooFewSamplesError(
                    f"class {info.name!r} has {wanted.sum()} samples with {settings.min_keypoints} keypoints or more, "
                    f"against {(~wanted).sum()} of anything else. A classifier needs {fitting.FOLDS} of each that "
                    "differ: add images, lower min_keypoints, or choose a detector that finds more keypoints"
                )
            fitted = fitting.fit(settings.chosen_classifier, settings.seed, histograms, wanted)
            arrays.update({f"{index}.{name}": array for name, array in fitted.items()})
        return arrays

    choices = settings.chosen_classifier, settings.seed, len(lessons.classes), fitting.library().__version__
    lessons.on_progress("classifier", 0.0)
    return lessons.cache.through("classifiers", (histograms, labels, choices), make)


def learn_windows(lessons: Lessons) -> tuple[Arrays, Arrays | None]:
    """The arrays of the final model, and of the trial model if there is one. They share a vocabulary."""
    settings = lessons.settings
    fitting.library()
    describer = Describer(settings, lessons.cache)
    images = lessons.each("keypoints", lambda sample: _label(sample, describer, lessons), lessons.samples)

    lessons.on_progress("vocabulary", 0.0)
    least = int(settings.vocabulary == "objects")
    descriptors = np.concatenate([image.keypoints.descriptors[image.labels >= least] for image in images])
    centres = make_vocabulary(descriptors, settings, lessons.cache)

    matcher = Matcher(centres, settings)
    parts = lessons.each("samples", lambda image: _samples_of(image, matcher, describer.version, lessons), images)
    final = {"centres": centres, **_classifiers(parts, lessons)}
    if lessons.trial:
        kept = set(map(id, lessons.trial))
        with suppress(TooFewSamplesError):
            parts = [part for part, sample in zip(parts, lessons.samples, strict=True) if id(sample) in kept]
            return final, {"centres": centres, **_classifiers(parts, lessons)}
    return final, None
