import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter

import fiddlehead as fh


def _patterned(random, name, size):
    """Dots for "dotted" and tiles for "tiled": textures that every detector finds keypoints in."""
    picture = Image.new("RGB", size, "#e8d8b0" if name == "dotted" else "#203060")
    pen = ImageDraw.Draw(picture)
    for y in range(0, size[1], 13):
        for x in range(0, size[0], 13):
            left, top = np.add((x, y), random.integers(0, 4, 2)).tolist()
            if name == "dotted":
                pen.ellipse((left, top, left + 7, top + 7), "#301010")
            else:
                pen.rectangle((left, top, left + 8, top + 5), "#e0f0ff")
    return picture


def _street(seed, names=("dotted",), size=(256, 192), boxes=None):
    """Textured ellipses, side by side, among sticks."""
    random = np.random.default_rng(seed)
    picture = Image.fromarray(random.integers(70, 170, (6, 8, 3), np.uint8)).resize(size, Image.Resampling.BICUBIC)
    for _ in range(size[0] * size[1] // 900):
        start = random.uniform(0, size)
        ends = np.r_[start, start + random.uniform(-30, 30, 2)].tolist()
        ImageDraw.Draw(picture).line(ends, tuple(random.integers(0, 255, 3).tolist()), 4)
    if boxes is None:
        lane = size[0] // len(names)
        spots = [
            (random.integers(56, lane - 56) + i * lane, random.integers(50, size[1] - 50)) for i in range(len(names))
        ]
        boxes = [(x, y, 2 * random.integers(42, 52), 2 * random.integers(32, 42), 0) for x, y in spots]
    mask = np.zeros(size[::-1], np.int32)
    rows, columns = np.indices(mask.shape) + 0.5
    for number, (name, (x, y, width, height, _)) in enumerate(zip(names, boxes, strict=True), 1):
        inside = np.hypot((columns - x) / width, (rows - y) / height) <= 0.5
        picture.paste(_patterned(random, name, size), mask=Image.fromarray(inside))
        mask[inside] = number
    pixels = np.array(picture.filter(ImageFilter.GaussianBlur(0.6)))
    return fh.Sample(pixels, fh.Detections(boxes=boxes, labels=list(names)), mask=mask)


@pytest.fixture(scope="session")
def street():
    return _street


@pytest.fixture(scope="session")
def streets():
    return [_street(seed, ("dotted", "tiled")[:: 1 if seed % 2 else -1]) for seed in range(12)]


@pytest.fixture(scope="session")
def dense_model(streets):
    return fh.train(streets, method="words", words=64, steps=200)


@pytest.fixture(scope="session")
def paper_extra():
    pytest.importorskip("cv2.xfeatures2d")
    pytest.importorskip("sklearn")


@pytest.fixture(scope="session")
def paper_model(streets, paper_extra):
    return fh.train(streets, method="words", preset="paper", words=40)


@pytest.fixture(params=["dense_model", "paper_model"])
def words_model(request):
    return request.getfixturevalue(request.param)
