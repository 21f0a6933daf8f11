"""Whatever is legal gives a working model, and whatever is degenerate gives one or a clear error."""

import numpy as np
import pytest

import fiddlehead as fh
from fiddlehead.errors import DatasetError

QUICK = {"ferns": 4, "candidates": 2, "window": 16}
BOX = (40, 40, 24, 46, 30)
NOISE = np.random.default_rng(0).integers(0, 256, (80, 80, 3), np.uint8)


def assert_works(model, image):
    found = model.detect(image, min_score=0)
    assert found == found.best_first()
    assert fh.api.from_bytes(model.to_bytes()).detect(image, min_score=0) == found


@pytest.mark.parametrize(
    "settings",
    [
        {"ferns": 1, "bits": 1, "candidates": 1, "headings": 4, "levels_per_octave": 1, "shrinkage": 0.05},
        {"bits": 8, "bins": 16, "cell": 2, "headings": 128, "shrinkage": 1, "seed": 2**32 - 1, "refine": False},
        {"window": 96, "cell": 2, "block": 32, "refine": False},
        {"levels_per_octave": 8, "cell": 3, "headings": 7, "symmetry": 60, "cascade": False, "refine": False},
        {"block": 1, "layout": "orientation", "bins": 4, "bits": 8, "symmetry": "round", "mirror": True},
        {"selection": "pool", "pool": 1, "block": 32, "candidates": 64, "refine": False},
        {"ferns": 2100, "bits": 1, "candidates": 1, "shrinkage": 1, "rotations": False, "refine": False},
        {"preset": "paper", "estimator_threshold": 100, "estimator_bins": 16, "headings": 5, "bits": 1},
        {"preset": "paper", "estimator_threshold": -100, "headings": 128, "bits": 8, "mirror": True},
        {"propose": "estimator", "symmetry": "round", "refine": False},
    ],
    ids=str,
)
def test_extreme_settings_give_a_working_model(placed, settings):
    sample = placed(BOX, size=(80, 80))
    assert_works(fh.train([sample], **QUICK | settings), sample.image)


DEGENERATE = {
    "off the image": [fh.Sample(NOISE, [500, -300, 24, 46, 30])],
    "larger than the image": [fh.Sample(NOISE, [40, 40, 3000, 5000, 10])],
    "huge": [fh.Sample(NOISE, [BOX, (40, 40, 1e30, 1e30, 0), (40, 40, 1e200, 1e200, 0)])],
    "far away or without a size": [fh.Sample(NOISE, [BOX, (1e12, 1e12, 24, 46, 0), (9, 9, 0, 0, 0), (9, 9, 0, 30, 0)])],
    "two pixels": [fh.Sample(NOISE, [40, 40, 2, 2, 0])],
    "50 to 1": [fh.Sample(NOISE, [40, 40, 100, 2, 45])],
    "two classes in one place": [fh.Sample(NOISE, fh.Detections(boxes=[BOX] * 3, labels=["a", "a", "b"]))],
    "all ignored": [fh.Sample(NOISE, BOX, ignore=np.ones((80, 80), bool))],
    "blank images": [fh.Sample(np.zeros((80, 80), np.uint8), (40, 40, 24, 46, 0))] * 5,
    "1×1 images": [fh.Sample(NOISE[:1, :1], [0.5, 0.5, 4, 4, 0])] * 4,
    "odd backgrounds": [fh.Sample(NOISE, BOX), *(fh.Sample(one) for one in (NOISE[:1], NOISE[:, :1, 0]))],
}


@pytest.mark.parametrize("name", DEGENERATE)
def test_degenerate_labels_give_a_model_or_a_clear_error(name):
    try:
        model = fh.train(DEGENERATE[name], **QUICK, levels_per_octave=1, headings=4)
    except DatasetError:
        return
    assert_works(model, NOISE)


@pytest.mark.parametrize("box", [(40, 40, 0, 0, 0), (0.5, 0.5, 0.2, 0.4, 0), (40, 40, 2, 500, 0)])
def test_a_class_with_no_usable_box_is_named(box):
    with pytest.raises(DatasetError, match="'speck'"):
        fh.train([fh.Sample(NOISE, fh.Detections(boxes=[BOX, box], labels=["key", "speck"]))])
