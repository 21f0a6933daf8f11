"""The training recipe: collect, learn without the held-out images, measure on them, and then learn from all."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from fiddlehead import _core, model_file
from fiddlehead.classes import SYMMETRY_DEGREES, ClassInfo
from fiddlehead.datasets import Sample, white_level
from fiddlehead.ferns.advice import advise
from fiddlehead.ferns.calibration import DEFAULT_THRESHOLD, Calibration
from fiddlehead.ferns.census import AVOIDED, MIN_IMAGES_TO_HOLD_OUT, Census
from fiddlehead.ferns.settings import FernSettings
from fiddlehead.ferns.trial import Trial
from fiddlehead.model import Model, OnProgress
from fiddlehead.search import Search

M = TypeVar("M", bound=Model[FernSettings])
T = TypeVar("T")

MIRRORS = {None: None, True: "found", False: "refused", "merged": "merged"}
FEW_CLASSES = 3
PLENTY = 60
"""With this many examples of each class, only the judges gain from the held-out ones."""


def _for_class(value: Any, name: str) -> Any:
    return value.get(name) if isinstance(value, Mapping) else value


def _recipe(settings: FernSettings, census: Census) -> str:
    """The settings and the census, as the core reads them."""
    thrifty = len(census.names) > FEW_CLASSES
    window, levels = (36, 2) if thrifty else (44, 3)
    scan = {"window": settings.window or window, "levels_per_octave": settings.levels_per_octave or levels}
    values = {**vars(settings), **scan, "thrifty": thrifty}
    classes = [
        {
            "name": name,
            "min_size": 0.8 * census.sizes(index)[0],
            "log_sides": census.log_sides(index),
            "symmetry": SYMMETRY_DEGREES.get(symmetry := _for_class(settings.symmetry, name), symmetry),
            "mirror": MIRRORS[_for_class(settings.mirror, name)],
        }
        for index, name in enumerate(census.names)
    ]
    parts = {"classes": classes, "estimator": settings.propose == "estimator", "max_overlap": census.max_overlap()}
    return json.dumps({**values, **parts, "plan": {**values, "hog": values}, "search": values})


def _each(stage: str, work: Callable[[int], T], indices: Sequence[int], on_progress: OnProgress | None) -> list[T]:
    """Decoding releases the GIL, so threads keep every core busy."""
    pool = ThreadPoolExecutor(min(8, os.cpu_count() or 1))
    try:
        results = []
        for result in pool.map(work, indices):
            results.append(result)
            if on_progress:
                on_progress(stage, len(results) / len(indices))
        return results
    finally:
        pool.shutdown(cancel_futures=True)


def _collect(
    samples: Sequence[Sample],
    settings: FernSettings,
    census: Census,
    white: float | None,
    on_progress: OnProgress | None,
) -> _core.Trainer:
    collection = _core.Collection(_recipe(settings, census))

    def add(index: int) -> None:
        sample, rows = samples[index], census.rows(index)
        classes = [None if number < 0 else number for number in census.classes[rows].tolist()]
        labels = list(zip(classes, sample.objects.mirrored.tolist(), census.roles[rows].tolist(), strict=True))
        ignore = None if (mask := sample.ignore) is None else np.ascontiguousarray(mask * np.uint8(255))
        pixels, held_out = census.pixels[index], bool(census.held_out[index])
        collection.add(index, sample.read(white), census.boxes[rows], labels, ignore, pixels, held_out)

    needed = np.union1d(np.flatnonzero(census.pixels), census.images[census.roles > AVOIDED])
    _each("reading images", add, needed.tolist(), on_progress)
    return collection.finish(on_progress)


def train(kind: type[M], samples: Sequence[Sample], settings: FernSettings, on_progress: OnProgress | None) -> M:
    census, white = Census(samples, settings.seed), white_level(samples)
    trainer = _collect(samples, settings, census, white, on_progress)

    def build(content: bytes, calibration: Calibration, trial: Trial | None) -> M:
        header, arrays = model_file.contents(content)
        classes = []
        for index, (learnt, (aspect, axis_only)) in enumerate(zip(header["classes"], trainer.traits(), strict=True)):
            info = ClassInfo(
                **{**learnt, "min_score": DEFAULT_THRESHOLD},
                examples=len(census.members[index]),
                sizes=census.sizes(index),
                aspect=aspect,
                held_out=trial.estimate(learnt["name"]) if trial else None,
            )
            advice = advise(info, trial, axis_only=axis_only, skipped=census.skipped[index])
            classes.append(replace(info, advice=tuple(advice)))
        parameters = {**header["parameters"], "calibration": calibration.line}
        return kind(classes=classes, settings=settings, white=white, parameters=parameters, arrays=arrays)

    fewest = min(map(len, census.members))
    # Without the judges, a margin is a sum over the ferns.
    expected = Calibration.expected(fewest, unit=1.0 if settings.refine else settings.ferns**0.5 / 2)
    content = trainer.learn(False, None, on_progress)
    model = build(content, expected, None)
    held_out = np.flatnonzero(census.held_out).tolist()
    # With nothing held out, the training images at least show on what scale the margins are.
    tried = held_out or np.flatnonzero(census.counts).tolist()[:MIN_IMAGES_TO_HOLD_OUT]
    found = _each("measuring", lambda i: model.find(samples[i].read(white), Search(min_score=0)), tried, on_progress)
    trial = Trial(found, [samples[index] for index in tried], expected, judged=settings.refine, held_out=bool(held_out))
    if not held_out:
        return build(content, trial.calibration, None)
    content = trainer.learn(True, content if fewest >= PLENTY and settings.refine else None, on_progress)
    return build(content, trial.calibration, trial)
