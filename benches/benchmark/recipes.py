"""The models that the benchmark trains on the reference data."""

from functools import partial

import numpy as np

import fiddlehead as fh
from run import Recipe, Run
from turning import turned


def on(folder: str, name: str = "", **settings: object) -> Recipe:
    return Recipe(name or folder, partial(Run.training_set, name=folder), settings)


def random_first_corners(run: Run) -> list[fh.Sample]:
    random = np.random.default_rng(0)
    samples = []
    for sample in run.training_set("planes"):
        boxes = sample.objects.boxes.copy()
        quarters = random.integers(4, size=len(boxes))
        boxes[:, 4] = (boxes[:, 4] + 90 * quarters) % 360
        boxes[quarters % 2 == 1, 2:4] = boxes[quarters % 2 == 1, 3:1:-1]
        samples.append(fh.Sample(sample.path, sample.objects.replace(boxes=boxes)))
    return samples


def three_images(run: Run) -> fh.Dataset:
    samples = run.training_set("planes")
    return samples[:: len(samples) // 3][:3]


def one_object(run: Run) -> list[fh.Sample]:
    """The first plane. The others in its image are marked difficult, so they are neither examples nor background."""
    sample = run.training_set("planes")[0]
    objects = sample.objects
    others = np.arange(len(objects)) != np.argmin(objects.difficult)
    return [fh.Sample(sample.path, objects.replace(difficult=others))]


def ten_times(run: Run) -> list[fh.Sample]:
    return list(run.training_set("planes")) * 10


def turned_planes(run: Run) -> list[fh.Sample]:
    random = np.random.default_rng(0)
    return [turned(sample, random.uniform(0, 360)) for sample in run.test_set("planes")]


PLANES, TUBES, SCREWS, MOTORBIKES = map(on, ("planes", "tubes", "screws", "motorbikes"))
UPRIGHT_MOTORBIKES = on("motorbikes", "motorbikes-upright", rotations=False)
UIUC = on("uiuc-cars", rotations=False)
RANDOM_CORNERS = Recipe("planes-corners", random_first_corners)
THREE_IMAGES = Recipe("planes-3", three_images)
ONE_OBJECT = Recipe("planes-1", one_object)
TEN_TIMES = Recipe("planes-tenfold", ten_times)

# The test motorbikes are smaller than the training ones.
MOTORBIKE_SEARCH = {"min_size": 60}
