import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter

from fiddlehead import _core

SIDE = 400


@pytest.fixture(scope="module")
def picture():
    random = np.random.default_rng(0)
    canvas = Image.new("L", (SIDE, SIDE), 128)
    for corner in random.uniform(-10, SIDE, (900, 2)):
        box = np.r_[corner, corner + random.uniform(5, 26, 2)].tolist()
        ImageDraw.Draw(canvas).ellipse(box, int(random.integers(256)))
    return canvas.filter(ImageFilter.GaussianBlur(1))


def surf(picture):
    pixels = np.asarray(picture)
    keypoints = _core.surf_keypoints(pixels, 100, None)
    angles, descriptors = _core.surf_descriptors(pixels, keypoints[:, :3].copy(), None)
    return keypoints[:, 0] + 1j * keypoints[:, 1], keypoints[:, 2], angles, descriptors


@pytest.mark.parametrize(("degrees", "zoom"), [(90, 1), (20, 1), (45, 1), (0, 1.5), (0, 2), (200, 1.3)])
def test_keypoints_and_descriptors_repeat_under_rotation_and_scale(picture, degrees, zoom):
    side = round(SIDE * zoom)
    moved = picture.resize((side, side), Image.Resampling.BICUBIC).rotate(-degrees, Image.Resampling.BICUBIC)
    (places, sizes, angles, descriptors), (new_places, new_sizes, new_angles, new_descriptors) = (
        surf(picture),
        surf(moved),
    )
    central = np.flatnonzero(abs(places - SIDE * (0.5 + 0.5j)) < 130)
    expected = (places[central] - SIDE * (0.5 + 0.5j)) * zoom * np.exp(1j * np.radians(degrees)) + side * (0.5 + 0.5j)
    near = abs(expected[:, None] - new_places) < 0.15 * zoom * sizes[central, None]
    same = near & (abs(np.log(new_sizes / (zoom * sizes[central, None]))) < 0.3)
    repeated = same.any(axis=1)
    assert len(central) > 150
    assert repeated.mean() > 0.8

    matches = (descriptors[central] @ new_descriptors.T).argmax(axis=1)
    right = near[np.arange(len(central)), matches]
    assert right[repeated].mean() > 0.8
    turns = (new_angles[matches] - angles[central] - degrees + 180) % 360 - 180
    assert np.median(abs(turns[right])) < 6


def test_a_blob_is_found_at_its_centre_and_its_size_follows_it():
    def strongest(sigma):
        rows, columns = np.indices((200, 200)) + 0.5
        blob = 255 * np.exp(-((columns - 90.3) ** 2 + (rows - 110.0) ** 2) / (2 * sigma**2))
        keypoints = _core.surf_keypoints(blob.astype(np.uint8), 10, None)
        return keypoints[keypoints[:, 3].argmax()]

    small, large = strongest(4), strongest(8)
    assert np.allclose([small[:2], large[:2]], [90.3, 110.0], atol=0.4)
    assert large[2] / small[2] == pytest.approx(2, rel=0.1)


def test_descriptors_ignore_gain_and_offset(picture):
    dim = np.asarray(picture) // 2
    keypoints = _core.surf_keypoints(dim, 30, None)[:, :3].copy()
    plain, bright = (_core.surf_descriptors(pixels, keypoints, None)[1] for pixels in (dim, 2 * dim + 1))
    assert np.allclose(plain, bright, atol=1e-4)
    assert np.allclose(np.linalg.norm(plain, axis=1), 1)
