"""Mirror images, symmetries, and labels that give only an axis or no angle."""

import numpy as np
import pytest

import fiddlehead as fh

SYMMETRIES = {"pin": 360, "link": 180, "cross": 90, "nut": 60, "bearing": 0}


@pytest.fixture(scope="module")
def both_hands(draw):
    """Scenes in which every other key is a mirror image."""

    def both_hands(seed):
        objects = draw(seed).objects
        return draw(seed, objects=objects.replace(mirrored=np.arange(len(objects)) % 2 == 1))

    return both_hands


def relabelled(sample, **columns):
    return fh.Sample(sample.image, sample.objects.replace(**columns))


def quarter_turned(sample, quarters):
    """The same boxes from other first corners."""
    corners = [np.roll(box, -turn, axis=0) for box, turn in zip(sample.objects.corners, quarters, strict=True)]
    return fh.Sample(sample.image, fh.Detections(corners=corners, labels=sample.objects.labels))


def axis_aligned(sample):
    """Upright boxes, tight around each object's pixels."""
    boxes = []
    for number in range(1, len(sample.objects) + 1):
        rows, columns = np.nonzero(sample.mask == number)
        low, high = np.array([columns.min(), rows.min()]), np.array([columns.max(), rows.max()]) + 1
        boxes.append([*(low + high) / 2, *(high - low), 0])
    return relabelled(sample, boxes=boxes)


def test_mirror_images_are_found_and_reported_though_none_was_shown(key_model, both_hands, assert_finds, paired):
    result = assert_finds(key_model, [both_hands(seed) for seed in range(100, 106)])
    found, truth = paired(result)
    assert key_model.class_info["key"].mirror
    assert found.mirrored.tolist() == truth.mirrored.tolist()
    assert result.heading_errors.max() < 2


def test_hands_that_the_labels_do_not_mark_are_told_apart(both_hands, assert_finds, paired):
    model = fh.train([relabelled(both_hands(seed), mirrored=False) for seed in range(8)])
    found, truth = paired(assert_finds(model, [both_hands(seed) for seed in range(100, 106)]))
    assert len(set(found.mirrored == truth.mirrored)) == 1


def test_a_class_whose_mirror_image_is_another_stays_apart_from_it(both_hands, assert_finds, paired):
    def twins(seed):
        sample = both_hands(seed)
        return relabelled(sample, labels=np.where(sample.objects.mirrored, "left", "right"), mirrored=False)

    model = fh.train([twins(seed) for seed in range(8)])
    found, _ = paired(assert_finds(model, [twins(seed) for seed in range(100, 106)]))
    assert not any(info.mirror for info in model.class_info.values())
    assert not found.mirrored.any()


def test_mirror_images_can_be_refused(keys, both_hands, assert_finds):
    model = fh.train(keys, mirror=False)
    samples = [both_hands(seed) for seed in range(100, 106)]
    assert not model.class_info["key"].mirror
    assert_finds(model, [fh.Sample(one.image, one.objects[~one.objects.mirrored]) for one in samples], 0.9)


@pytest.fixture(scope="module")
def hardware(draw):
    return lambda seed: draw(seed, size=(400, 300), count=5, parts=list(SYMMETRIES))


@pytest.fixture(scope="module")
def hardware_model(hardware):
    return fh.train([hardware(seed) for seed in range(12)])


@pytest.mark.parametrize("name", SYMMETRIES)
def test_each_symmetry_is_recorded_and_headings_are_right_modulo_it(hardware_model, hardware, name):
    info = hardware_model.class_info[name]
    assert (info.symmetry, info.mirror) == (SYMMETRIES[name], False)
    result = fh.evaluate(hardware_model, [hardware(seed) for seed in range(100, 110)]).per_class[name]
    assert min(result.precision, result.recall) >= 0.9
    assert np.isnan(result.heading_error) if name == "bearing" else result.heading_errors.max() < 3


def test_symmetry_and_mirror_can_be_set_for_each_class(draw, assert_finds):
    samples = [draw(seed, parts=["pin", "cross"]) for seed in range(12)]
    model = fh.train(samples[:8], symmetry={"cross": 180}, mirror={"pin": True})
    assert [(info.symmetry, info.mirror) for info in model.class_info.values()] == [(180, False), (360, True)]
    assert_finds(model, samples[8:], 0.9)


@pytest.mark.parametrize(("first", "step"), [(0, 1), (2, 2), (1, 1)])
def test_where_labels_give_only_an_axis_the_first_decides(keys, unseen_keys, assert_finds, first, step):
    quarters = np.random.default_rng(first).choice(np.arange(0, 4, step), (len(keys), 4))
    quarters[0, 0] = first
    model = fh.train([quarter_turned(one, row[: len(one.objects)]) for one, row in zip(keys, quarters, strict=True)])
    result = assert_finds(model, [quarter_turned(one, [first] * len(one.objects)) for one in unseen_keys])
    assert model.class_info["key"].symmetry == 360
    assert result.heading_errors.max() < 2


def test_labels_that_agree_outvote_a_slip_in_the_first(keys, unseen_keys, assert_finds):
    model = fh.train([quarter_turned(keys[0], [2, 0, 0, 0]), *keys[1:]])
    assert assert_finds(model, unseen_keys).heading_errors.max() < 2


def test_upright_examples_give_a_detector_for_every_rotation(upright_keys, unseen_keys, assert_finds):
    model = fh.train(upright_keys)
    assert model.class_info["key"].oriented
    assert assert_finds(model, unseen_keys).heading_errors.max() < 2


def test_an_upright_model_searches_one_heading(upright_keys, placed):
    model = fh.train(upright_keys, rotations=False)
    found = model.detect(placed([(60 + 100 * turn, 120, 36, 69, 90 * turn) for turn in range(3)]).image)
    assert found.boxes == pytest.approx(np.array([[60, 120, 36, 69, 0]]), abs=2)
    assert found.boxes[0, 4] == 0


def test_objects_at_all_angles_in_upright_boxes_are_found_without_angles(draw, assert_finds):
    model = fh.train([axis_aligned(draw(seed, masked=True)) for seed in range(12)])
    assert not model.class_info["key"].oriented
    assert "no angles" in repr(model)
    assert_finds(model, [axis_aligned(draw(seed, masked=True)) for seed in range(100, 108)], 0.9)
