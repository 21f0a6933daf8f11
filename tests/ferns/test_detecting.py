"""What one trained model makes of turned, cut, degraded and odd images."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageFilter

import fiddlehead as fh

KEY = (36, 36 / 0.52)


def turned(sample, angle):
    image = Image.fromarray(sample.image)
    canvas = image.rotate(-angle, Image.Resampling.BICUBIC, expand=True, fillcolor=(80, 80, 80))
    whole = fh.Detections(boxes=[*np.divide(canvas.size, 2), 1, 1, angle])
    boxes = sample.objects.boxes.copy()
    boxes[:, :2] = whole.to_image(boxes[:, :2] - np.divide(image.size, 2))[0]
    boxes[:, 4] += angle
    return fh.Sample(np.asarray(canvas), sample.objects.replace(boxes=boxes))


def test_unseen_scenes_are_read_right(key_model, unseen_keys, assert_finds):
    assert assert_finds(key_model, unseen_keys, 1).heading_errors.max() < 1


@pytest.mark.parametrize("angle", [90, 180, 270, 11, 137.5, 304])
def test_turning_the_image_turns_the_detections(key_model, unseen_keys, assert_finds, paired, angle):
    samples = [turned(fh.Sample(one.image, key_model.detect(one.image)), angle) for one in unseen_keys[:3]]
    found, expected = paired(assert_finds(key_model, samples, 1))
    assert found.corners == pytest.approx(expected.corners, abs=1)


def test_mirroring_the_image_mirrors_the_detections(key_model, unseen_keys):
    image = unseen_keys[0].image
    found, flipped = (key_model.detect(one) for one in (image, image[:, ::-1]))
    found, flipped = found[np.argsort(found.boxes[:, 1])], flipped[np.argsort(flipped.boxes[:, 1])]
    assert (found.mirrored.tolist(), flipped.mirrored.tolist()) == ([False] * 4, [True] * 4)
    tooth = (15, 30)
    assert flipped.to_image(tooth) == pytest.approx(found.to_image(tooth) * [-1, 1] + [image.shape[1], 0], abs=1)


def test_poses_are_precise_enough_to_grip_by(draw, assert_finds, paired):
    def at_length(seed, length):
        size = length * 0.52**0.5
        return draw(seed, size=(3 * length, 2 * length), count=3, sizes=(size, size))

    model = fh.train([at_length(seed, length) for seed, length in enumerate([100, 120, 140, 170, 200, 240, 280, 320])])
    unseen = [at_length(100 + seed, length) for seed, length in enumerate([100, 130, 190, 270, 400, 600])]
    result = assert_finds(model, unseen, 1)
    found, truth = paired(result)
    assert result.heading_errors.max() < 0.5
    assert found.boxes[:, :2] == pytest.approx(truth.boxes[:, :2], abs=0.5)
    assert found.to_image((0.2, 0.4), relative=True) == pytest.approx(truth.to_image((0.2, 0.4), relative=True), abs=1)


def test_a_shift_of_a_fraction_of_a_pixel_is_measured(key_model, placed):
    shifts = np.linspace(80, 81, 6)
    found = [key_model.detect(placed([x, 60, *KEY, 25], size=(160, 120)).image).boxes[0, 0] for x in shifts]
    assert np.ptp(found - shifts) < 0.2


def test_each_box_fits_its_own_object(key_model, placed, assert_finds, paired):
    sample = placed([(80, 120, 36, 76, 20), (240, 120, 40, 70, 200)])
    found, truth = paired(assert_finds(key_model, [sample], 1))
    assert found.boxes[:, 2:4] == pytest.approx(truth.boxes[:, 2:4], rel=0.03)


def test_objects_larger_than_any_in_training_are_found(key_model, draw, assert_finds):
    assert_finds(key_model, [draw(size, size=(5 * size, 4 * size), sizes=(size, size)) for size in (80, 130, 220)], 1)


def test_objects_cut_by_each_edge_are_found_and_flagged(key_model, placed, assert_finds, paired):
    centres = [(24, 120, 90), (296, 120, 90), (160, 24, 0), (160, 216, 0), (160, 120, 30)]
    sample = placed([(x, y, *KEY, angle) for x, y, angle in centres])
    found, truth = paired(assert_finds(key_model, [sample], 1))
    assert found.truncated.tolist() == (truth.boxes[:, 4] != 30).tolist()


def test_an_object_that_fills_the_image_is_found(key_model, placed, assert_finds, paired):
    found, _ = paired(assert_finds(key_model, [placed([20, 37, *KEY, 0], size=(40, 74))], 1))
    assert not found.truncated.any()


@pytest.mark.parametrize("shape", [(0, 0), (50, 0, 3), (1, 1), (1, 5000), (5000, 1, 3), (2, 2), (12, 12, 3)])
def test_an_image_smaller_than_the_window_gives_nothing(key_model, shape):
    found = key_model.detect(np.random.default_rng(0).integers(0, 256, shape, np.uint8), min_score=0)
    assert found.boxes.shape == (0, 5)


@given(st.integers(1, 90), st.integers(1, 90), st.sampled_from([None, 1, 7.5, 1e9]))
def test_any_small_crop_gives_finite_boxes_best_first(key_model, unseen_keys, width, height, min_size):
    x, y = np.maximum(unseen_keys[0].objects.boxes[0, :2] - 40, 0).astype(int)
    found = key_model.detect(unseen_keys[0].image[y : y + height, x : x + width], min_score=0, min_size=min_size)
    assert found == found.best_first()
    assert (found.sizes > 0).all()


@pytest.mark.parametrize(
    "image",
    [
        np.zeros((200, 200), np.uint8),
        np.full((200, 200, 3), 255, np.uint8),
        np.random.default_rng(0).integers(0, 256, (200, 200, 3), np.uint8),
        (np.indices((200, 200)) // 9).sum(axis=0).astype(np.uint8) % 2 * 255,
    ],
    ids=["black", "white", "noise", "chequers"],
)
def test_nothing_is_found_where_nothing_is(key_model, image):
    assert len(key_model.detect(image)) == 0


def covered(sample):
    image = sample.image.copy()
    for x, y in sample.objects.to_image((-0.3, -0.35), relative=True).astype(int):
        image[max(y - 8, 0) : y + 8, max(x - 8, 0) : x + 8] = 90
    return image


DEGRADATIONS = {
    "grey": lambda sample: Image.fromarray(sample.image).convert("L"),
    "faint": lambda sample: sample.image // 5 + 100,
    "dark": lambda sample: sample.image // 4,
    "blurred": lambda sample: Image.fromarray(sample.image).filter(ImageFilter.GaussianBlur(2)),
    "noisy": lambda sample: np.random.default_rng(0).normal(sample.image, 25).clip(0, 255).astype(np.uint8),
    "covered": covered,
}


@pytest.mark.parametrize("name", DEGRADATIONS)
def test_a_poor_image_costs_little(key_model, unseen_keys, assert_finds, name):
    assert_finds(key_model, [fh.Sample(DEGRADATIONS[name](one), one.objects) for one in unseen_keys], 0.9)


def test_a_grey_array_is_the_same_in_one_channel_or_three(key_model, unseen_keys):
    grey = unseen_keys[0].image[..., 1]
    assert key_model.detect(grey, min_score=0) == key_model.detect(np.dstack([grey] * 3), min_score=0)


def test_the_layout_of_an_array_does_not_matter(key_model, unseen_keys):
    image = unseen_keys[0].image
    frozen = image.copy()
    frozen.flags.writeable = False
    for copy in (np.asfortranarray(image), np.repeat(image, 2, axis=1)[:, ::2], frozen, Image.fromarray(image)):
        assert key_model.detect(copy) == key_model.detect(image)
    assert key_model.detect(image[..., ::-1], bgr=True) == key_model.detect(image)
