"""Fiddlehead beside dlib."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import fiddlehead as fh
import recipes
from accuracy import ranking
from measuring import in_new_process, peak_megabytes, seconds_per_image, timed
from run import THREADS, Recipe, Run
from tables import Row, milliseconds, number, ratio


def planes(run: Run) -> Iterator[Row]:
    samples = run.test_set("planes")
    table = f"Against dlib, on {len(samples)} planes images: training on two threads, detection on one"

    def row(name: str, result: Any, seconds: float, training: float, megabytes: float) -> Row:
        cells = {"detector": name, **ranking(result), "heading error": number(result.heading_error, "°")}
        costs = {"training": number(training, " s"), "its memory": number(megabytes, " MB")}
        return Row(table, cells | {"an image": milliseconds(seconds)} | costs)

    trained = run.trained(recipes.PLANES)
    model = trained.load(threads=1)
    ours = seconds_per_image(model, samples)
    yield row("fiddlehead", fh.evaluate(model, samples), ours, trained.seconds, trained.megabytes)
    if run.peers:
        detector, training, megabytes = in_new_process(train_dlib, run, recipes.PLANES)
        images = [sample.image for sample in samples]
        found, seconds = timed(lambda: [detector.detect(image) for image in images])
        theirs = seconds / len(images)
        yield row("dlib", fh.evaluate(found, samples), theirs, training, megabytes)
        ratios = {"an image": ratio(theirs, ours), "training": ratio(training, trained.seconds)}
        yield Row(table, {"detector": "dlib ÷ fiddlehead"} | ratios)


def training(run: Run, recipe: Recipe) -> Iterator[Row]:
    def turn() -> tuple[float, float]:
        return run.trained(recipe, again=True).seconds, in_new_process(train_dlib, run, recipe)[1]

    # Taking turns spreads any other load on the machine over both.
    ours, theirs = np.median([turn() for _ in range(3)], axis=0) if run.peers else (run.trained(recipe).seconds, None)
    cells = {"set": recipe.name, "fiddlehead": number(ours, " s"), "dlib": number(theirs, " s")}
    yield Row("Training against dlib, on two threads", cells | {"dlib ÷ fiddlehead": ratio(theirs, ours)})


def train_dlib(run: Run, recipe: Recipe) -> tuple[Any, float, float]:
    # Imported here, so that dlib and OpenCV count towards no other process's memory.
    from dlib_peer import DlibDetector

    samples = recipe.samples(run)
    return *timed(lambda: DlibDetector(samples, THREADS)), peak_megabytes()
