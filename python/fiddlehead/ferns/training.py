"""The training recipe: collect, learn without the held-out images, measure on them, and then learn from all."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from fiddlehead import _core
from fiddlehead.classes import ClassInfo, HeldOut
from fiddlehead.datasets import Sample, white_level
from fiddlehead.detections import Detections
from fiddlehead.evaluation.matching import FALSE_ALARM, IGNORED, match
from fiddlehead.ferns.calibration import Calibration
from fiddlehead.ferns.census import AVOIDED, Census
from fiddlehead.ferns.settings import FernSettings
from fiddlehead.model import Model, OnProgress
from fiddlehead.model_file import DTYPES
from fiddlehead.search import Search

M = TypeVar("M", bound=Model[FernSettings])
T = TypeVar("T")

MIRRORS = {None: None, True: "found", False: "refused", "merged": "merged"}
SYMMETRIES = {"none": 360, "round": 0}
PLENTY = 60
"""With this many examples of each class, the ferns and poses gain nothing from the held-out ones."""


def _for_class(value: Any, name: str) -> Any:
    return value.get(name) if isinstance(value, Mapping) else value


def _recipe(settings: FernSettings, census: Census) -> str:
    """The settings and the census, as the core reads them."""
    values = vars(settings)
    classes = [
        {
            "name": name,
            "min_size": 0.8 * census.sizes(index)[0],
            "log_sides": census.log_sides(index),
            "symmetry": SYMMETRIES.get(symmetry := _for_class(settings.symmetry, name), symmetry),
            "mirror": MIRRORS[_for_class(settings.mirror, name)],
        }
        for index, name in enumerate(census.names)
    ]
    estimator = settings.propose == "estimator"
    parts = {"classes": classes, "estimator": estimator, "max_overlap": census.max_overlap()}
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


def train(kind: type[M], samples: Sequence[Sample], settings: FernSettings, on_progress: OnProgress | None) -> M:
    census, white = Census(samples, settings.seed), white_level(samples)
    collection = _core.Collection(_recipe(settings, census))

    def collect(index: int) -> None:
        sample, rows = samples[index], slice(census.starts[index], census.starts[index + 1])
        classes = [None if number < 0 else number for number in census.classes[rows].tolist()]
        labels = list(zip(classes, sample.objects.mirrored.tolist(), census.roles[rows].tolist(), strict=True))
        ignore = None if (mask := sample.ignore) is None else np.ascontiguousarray(mask * np.uint8(255))
        pixels, held_out = census.pixels[index], bool(census.held_out[index])
        collection.add(index, sample.read(white), census.boxes[rows], labels, ignore, pixels, held_out)

    needed = np.union1d(np.flatnonzero(census.pixels), census.images[census.roles > AVOIDED])
    _each("reading images", collect, needed.tolist(), on_progress)
    trainer = collection.finish(on_progress)

    def build(content: bytes, calibration: Calibration, estimates: Sequence[HeldOut | None]) -> M:
        text, raw = _core.unpack(content)
        header = json.loads(text)
        classes = [
            ClassInfo(**learnt, examples=len(census.members[i]), sizes=census.sizes(i), aspect=aspect, held_out=held)
            for i, (learnt, (aspect, _), held) in enumerate(zip(header["classes"], trainer.traits(), estimates, strict=True))
        ]
        arrays = {name: np.frombuffer(data, DTYPES[dtype]) for name, (dtype, _, data) in raw.items()}
        parameters = {**header["parameters"], "calibration": [calibration.slope, calibration.offset]}
        return kind(classes=classes, settings=settings, white=white, parameters=parameters, arrays=arrays)

    content = trainer.learn(False, None, on_progress)
    unmeasured = [None] * len(census.names)
    unit = 1.0 if settings.refine else 10.0
    trial = build(content, Calibration(1 / unit, 0), unmeasured)
    held_out = np.flatnonzero(census.held_out).tolist()
    found = _each("measuring", lambda i: trial.find(samples[i].read(white), Search(min_score=0)), held_out, on_progress)
    partners = np.concatenate([np.zeros(0, int), *(match(f, samples[i], any_class=True) for f, i in zip(found, held_out, strict=True))])
    scores = np.concatenate([[], *(f.scores for f in found)]).clip(1e-12, 1 - 1e-12)
    margins = unit * np.log(scores / (1 - scores))
    counted = partners != IGNORED
    objects = int((census.held_out[census.images] & (census.classes >= 0)).sum())
    calibration = Calibration.fit(margins[counted], partners[counted] != FALSE_ALARM, objects, unit)
    if os.environ.get("T_debug"):
        print("threshold", -calibration.offset / calibration.slope, "hits", np.percentile(np.r_[margins[partners >= 0], 9], [1, 5, 25, 50]).round(2), "false", np.sort(margins[partners == FALSE_ALARM])[-6:].round(2), (partners >= 0).sum(), objects)
    if held_out:
        plenty = min(map(len, census.members)) >= PLENTY
        content = trainer.learn(True, content if plenty else None, on_progress)
    return build(content, calibration, unmeasured)
