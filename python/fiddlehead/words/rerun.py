"""Reruns the paper's tests, and sets the results beside the published ones."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fiddlehead.datasets import Sample
from fiddlehead.errors import DatasetError
from fiddlehead.evaluation.pixels import score_pixels
from fiddlehead.model import OnProgress
from fiddlehead.model_file import Arrays
from fiddlehead.tables import Table, figure
from fiddlehead.words.cache import Cache, digest
from fiddlehead.words.fitting import library
from fiddlehead.words.keypoints import opencv
from fiddlehead.words.lessons import fingerprint, in_parallel
from fiddlehead.words.model import WordsModel
from fiddlehead.words.published import TESTS
from fiddlehead.words.settings import WordsSettings

CHOICES = "detector", "descriptor", "matcher", "classifier"
FIGURES = "image_accuracy", "image_precision", "image_recall", "accuracy", "precision", "recall", "eer"
STAGES = "vocabulary", "samples", "classifier", "test"


@dataclass(frozen=True)
class Result:
    figures: list[float]
    """Those named in `FIGURES`."""
    seconds: list[float]
    """For each of `STAGES`. A step that an earlier test left in the cache costs only its reading."""
    nothing_accuracy: float


class Rerun:
    """Runs tests on one dataset. A test whose result is in the cache is not run again."""

    def __init__(self, train: Sequence[Sample], test: Sequence[Sample], cache: Cache, seed: int = 0) -> None:
        self.train = train
        self.test = test
        self.cache = cache
        self.seed = seed
        versions = opencv().__version__, library().__version__
        for split, samples in (("train", train), ("test", test)):
            if not any(len(sample.objects) and sample.has_mask for sample in samples):
                raise DatasetError(f"the paper's tests need masks, and the {split} split has none")
        self.contents = digest([versions, len(train), *in_parallel(fingerprint, [*train, *test])])

    def result(self, number: int, on_progress: OnProgress | None = None) -> Result:
        """The result of the test with that number, from 1 to 30."""
        choices = dict(zip(CHOICES, TESTS[number - 1], strict=False))
        settings = WordsSettings.resolve({"preset": "paper", "holdout": 0, "seed": self.seed, **choices})
        arrays = self.cache.through("tests", (self.contents, settings), lambda: self._run(settings, on_progress))
        return Result(arrays["figures"].tolist(), arrays["seconds"].tolist(), float(arrays["nothing"]))

    def _run(self, settings: WordsSettings, on_progress: OnProgress | None) -> Arrays:
        starts = {"vocabulary": time.perf_counter()}

        def watch(stage: str, fraction: float) -> None:
            starts.setdefault(stage, time.perf_counter())
            if on_progress:
                on_progress(stage, fraction)

        folder = None if self.cache.folder is None else str(self.cache.folder)
        model = WordsModel.train(self.train, replace(settings, cache=folder), watch).caching(self.cache)

        def masks() -> Iterator[tuple[NDArray[np.float32], Sample]]:
            segmented = in_parallel(lambda sample: (model.segment(sample.read(model.white)), sample), self.test)
            for done, both in enumerate(segmented):
                watch("test", done / len(self.test))
                yield both

        watch("test", 0.0)
        pixels = score_pixels(masks(), model.mask_threshold)
        if pixels is None:
            raise DatasetError("the test split's masks mark no pixel")
        return {
            "figures": np.array([getattr(pixels, name) for name in FIGURES]),
            "seconds": np.diff([*(starts[stage] for stage in STAGES), time.perf_counter()]),
            "nothing": np.array(pixels.nothing_accuracy),
        }


def tables(results: Mapping[int, Result]) -> list[str | Table]:
    """Tables 1 and 2 for the tests in `results`, each under its heading."""
    first, second = [], []
    for number, ours in results.items():
        test = TESTS[number - 1]
        both = (f"{figure(own)} ({paper:.3f})" for own, paper in zip(ours.figures, test.figures, strict=False))
        first.append([number, *test[:4], *both, *map(figure, ours.figures[3:])])
        second.append([number, *(f"{a:.1f} ({b:.1f})" for a, b in zip(ours.seconds, test.seconds, strict=True))])
    nothing = next(iter(results.values())).nothing_accuracy
    rates = "accuracy", "precision", "recall"
    return [
        "Table 1: pixels, as means over the images with the published figures in brackets, then pooled",
        Table(["test", *CHOICES, *rates, *(f"pooled {name}" for name in rates), "pooled EER"], first, left=5),
        f'Answering "nothing" everywhere has accuracy {nothing:.3f}.',
        "",
        "Table 2: seconds, with the published ones in brackets. Steps that were in the cache cost only their reading.",
        Table(["test", *STAGES], second),
    ]
