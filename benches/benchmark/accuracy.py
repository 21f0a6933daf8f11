"""Accuracy on the reference data, with each model's training time and memory."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

import fiddlehead as fh
import recipes
from fiddlehead import _core
from measuring import timed
from run import Recipe, Run
from tables import Row, milliseconds, number

TABLE = "Accuracy, on two threads"


def scored(run: Run, name: str, recipe: Recipe, samples: Sequence[fh.Sample], **options: Any) -> Row:
    trained = run.trained(recipe)
    model = trained.load()
    result = fh.evaluate(model, samples, **options)
    images = [sample.image for sample in samples]
    seconds = timed(lambda: [model.detect(image, **options) for image in images])[1] / len(images)
    cells = {
        "set": name,
        **ranking(result),
        "precision": f"{result.precision:.3f}",
        "recall": f"{result.recall:.3f}",
        "heading error": number(result.heading_error, "°") if model.settings.rotations else None,
        "an image": milliseconds(seconds),
        "training": number(trained.seconds, " s"),
        "its memory": number(trained.megabytes, " MB"),
    }
    return Row(TABLE, cells)


def ranking(result: Any) -> dict[str, str | None]:
    return {"EER": f"{result.eer:.3f}", "AP": f"{result.ap:.3f}"}


def planes(run: Run) -> Iterator[Row]:
    yield scored(run, "planes", recipes.PLANES, run.test_set("planes"))


def planes_turned(run: Run) -> Iterator[Row]:
    yield scored(run, "planes, test images turned", recipes.PLANES, recipes.turned_planes(run))


def planes_corners(run: Run) -> Iterator[Row]:
    samples = run.test_set("planes")
    row = scored(run, "planes, random first corners", recipes.RANDOM_CORNERS, samples)
    model = run.trained(recipes.RANDOM_CORNERS).load()
    turns = np.concatenate([pose_errors(model.detect(sample.image), sample.objects)[1] for sample in samples])
    # The first label decides which end is the front, so any one quarter turn is right.
    agreeing = np.bincount(np.round(turns / 90).astype(int) % 4, minlength=4).max() / max(len(turns), 1)
    yield Row(TABLE, row.cells | {"heading error": f"{agreeing:.1%} agree on the nose"})


def planes_3(run: Run) -> Iterator[Row]:
    yield scored(run, "planes, trained on 3 images", recipes.THREE_IMAGES, run.test_set("planes"))


def planes_1(run: Run) -> Iterator[Row]:
    yield scored(run, "planes, trained on one object", recipes.ONE_OBJECT, run.test_set("planes"))


def planes_tenfold(run: Run) -> Iterator[Row]:
    yield scored(run, "planes, each image ten times", recipes.TEN_TIMES, run.test_set("planes"))


def tubes(run: Run) -> Iterator[Row]:
    yield scored(run, "tubes", recipes.TUBES, run.test_set("tubes"))


def screws(run: Run) -> Iterator[Row]:
    samples = run.test_set("screws")
    yield scored(run, "screws, 13 classes", recipes.SCREWS, samples)
    result = fh.evaluate(run.trained(recipes.SCREWS).load(), samples)
    yield Row(TABLE, {"set": "screws, ignoring the class", "EER": f"{result.eer_any_class:.3f}"})


def motorbikes(run: Run) -> Iterator[Row]:
    samples = run.test_set("motorbikes", "test-rotated")
    yield scored(run, "motorbikes, rotated", recipes.MOTORBIKES, samples, **recipes.MOTORBIKE_SEARCH)


def motorbikes_upright(run: Run) -> Iterator[Row]:
    samples = run.test_set("motorbikes")
    yield scored(run, "motorbikes, upright", recipes.UPRIGHT_MOTORBIKES, samples, **recipes.MOTORBIKE_SEARCH)


def uiuc(run: Run) -> Iterator[Row]:
    yield scored(run, "UIUC, single-scale", recipes.UIUC, run.test_set("uiuc-cars"))
    yield scored(run, "UIUC, multi-scale", recipes.UIUC, run.test_set("uiuc-cars", "test-scale"))


def pose_errors(found: fh.Detections, truth: fh.Detections) -> tuple[np.ndarray, np.ndarray]:
    """For each object that was found, the distance to its detection, and the turn to it in [-180, 180)."""
    if not len(found):
        return np.empty(0), np.empty(0)
    overlaps = _core.iou(truth.boxes, found.boxes)
    errors = (found.boxes[overlaps.argmax(axis=1)] - truth.boxes)[overlaps.max(axis=1) >= 0.5]
    return np.hypot(errors[:, 0], errors[:, 1]), (errors[:, 4] + 180) % 360 - 180
