from unittest import mock

import numpy as np
import pytest

import fiddlehead as fh
from fiddlehead import scenes


def _ring(x, y, centre, outer, inner):
    radius = np.hypot(x, y - centre)
    return np.maximum(radius - outer, inner - radius)


def _block(x, y, half_width, top, bottom):
    return np.maximum(abs(x) - half_width, np.maximum(top - y, y - bottom))


def _nut(x, y):
    flats = [abs(x * np.cos(angle) + y * np.sin(angle)) - 0.433 for angle in np.radians([0, 60, 120])]
    return np.maximum(np.max(flats, axis=0), 0.2 - np.hypot(x, y))


def _headed(aspect):
    """A shank under a head."""
    return scenes.Part(
        aspect, lambda x, y: np.minimum(_block(x, y, aspect / 4, -0.5, 0.5), _block(x, y, aspect / 2, -0.5, -0.35))
    )


SHAPES = {
    "pin": scenes.Part(0.6, lambda x, y: np.minimum(_ring(x, y, -0.2, 0.3, 0.12), _block(x, y, 0.09, 0, 0.5))),
    "link": scenes.Part(0.5, lambda x, y: _ring(x, abs(y), 0.25, 0.25, 0.11)),
    "cross": scenes.Part(1, lambda x, y: np.minimum(_block(x, y, 0.13, -0.5, 0.5), _block(y, x, 0.13, -0.5, 0.5))),
    "nut": scenes.Part(0.866, _nut),
    # The clutter has plain rings of its own.
    "bearing": scenes.Part(1, lambda x, y: np.minimum(_ring(x, y, 0, 0.5, 0.38), _ring(x, y, 0, 0.26, 0.14))),
    "bolt": _headed(1 / 5),
    "nail": _headed(1 / 15),
}


@pytest.fixture(scope="session")
def draw():
    """`scene` at a small size, with more shapes to choose from."""

    def draw(seed, **options):
        with mock.patch.dict(scenes.PARTS, SHAPES):
            return scenes.scene(seed, **{"size": (320, 240), "count": 4, "sizes": (40, 56)} | options)

    return draw


@pytest.fixture(scope="session")
def placed(draw):
    """A scene that holds the given boxes."""

    def placed(boxes, labels="key", *, mirrored=False, seed=0, **options):
        return draw(seed, objects=fh.Detections(boxes=boxes, labels=labels, mirrored=mirrored), **options)

    return placed


@pytest.fixture(scope="session")
def keys(draw):
    return [draw(seed) for seed in range(8)]


@pytest.fixture(scope="session")
def unseen_keys(draw):
    return [draw(seed) for seed in range(100, 108)]


@pytest.fixture(scope="session")
def key_model(keys):
    return fh.train(keys)


@pytest.fixture(scope="session")
def upright_keys(keys, draw):
    def upright(seed, sample):
        return draw(seed, objects=sample.objects.replace(boxes=sample.objects.boxes * [1, 1, 1, 1, 0]))

    return [upright(seed, sample) for seed, sample in enumerate(keys)]


@pytest.fixture(scope="session")
def assert_finds():
    """Checks precision and recall at the default threshold, and returns the evaluation."""

    def assert_finds(model, samples, share=0.95, **options):
        result = fh.evaluate(model, samples, **options)
        assert min(result.precision, result.recall) >= share, f"{model}\n{result}"
        return result

    return assert_finds


@pytest.fixture(scope="session")
def paired():
    """The reported detections that found an object, and those objects, in parallel."""

    def paired(result):
        hits = [(image, image.accepted & (image.partners >= 0)) for image in result.images]
        found = fh.Detections.concatenate(image.found[hit] for image, hit in hits)
        return found, fh.Detections.concatenate(image.objects[image.partners[hit]] for image, hit in hits)

    return paired
