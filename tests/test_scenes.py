import numpy as np
import pytest

from fiddlehead import Detections, _core
from fiddlehead.scenes import PARTS, scene


def drawn(name, x=100.0, angle=0.0, mirrored=False):
    pose = Detections(boxes=[x, 100, 100 * PARTS[name].aspect, 100, angle], labels=name, mirrored=mirrored)
    return scene(0, size=(200, 200), objects=pose, noise=0, masked=True)


@pytest.mark.parametrize("name", PARTS)
def test_a_part_fills_its_box_and_turns_and_mirrors_with_it(name):
    upright = drawn(name).mask
    rows, columns = np.nonzero(upright)
    extent = [[columns.min(), rows.min()], [columns.max() + 1, rows.max() + 1]]
    np.testing.assert_allclose(extent, drawn(name).objects.corners[0, ::2], atol=0.5)
    np.testing.assert_array_equal(drawn(name, angle=90).mask, np.rot90(upright, -1))
    np.testing.assert_array_equal(drawn(name, mirrored=True).mask, upright[:, ::-1])


def test_a_fraction_of_a_pixel_shows_in_the_image():
    left, between, right = (drawn("key", x).image.astype(float) for x in (100, 100.3, 101))
    step = right - left
    assert ((between - left) * step).sum() / (step**2).sum() == pytest.approx(0.3, abs=0.05)


def test_a_seed_gives_the_same_scene_of_parts_that_do_not_overlap():
    sample = scene(3, count=8, parts=("key", "bracket"))
    np.testing.assert_array_equal(sample.image, scene(3, count=8, parts=("key", "bracket")).image)
    np.testing.assert_allclose(_core.iou(sample.objects.boxes, sample.objects.boxes), np.eye(8), atol=1e-5)
