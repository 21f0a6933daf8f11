"""Few examples, awkward shapes, crowds and imperfect labels, all with the default settings."""

import numpy as np
import pytest
from PIL import Image

import fiddlehead as fh


def test_one_example_is_enough(draw, unseen_keys, assert_finds):
    model = fh.train([draw(0, count=1, sizes=(46, 46))])
    assert assert_finds(model, unseen_keys, 0.85).heading_error < 2
    assert model.class_info["key"].held_out is None
    assert model.class_info["key"].advice


def test_tight_crops_with_no_background_train(keys, unseen_keys, assert_finds):
    crops = [crop for sample in keys for crop in sample.objects.crops(sample.image)]
    sizes = [np.array(crop.shape[1::-1]) for crop in crops]
    wholes = [fh.Detections(boxes=[*size / 2, *size, 0], labels="key") for size in sizes]
    model = fh.train(list(map(fh.Sample, crops, wholes)))
    assert assert_finds(model, unseen_keys, 0.85).heading_error < 2


def test_a_model_trained_in_grey_reads_colour(keys, unseen_keys, assert_finds):
    model = fh.train([fh.Sample(Image.fromarray(one.image).convert("L"), one.objects) for one in keys])
    assert_finds(model, unseen_keys)


def test_classes_that_differ_only_in_size_are_told_apart(draw, assert_finds):
    def two_sizes(seed):
        objects = draw(seed, sizes=(54, 56), parts=["pin"]).objects
        small = np.arange(len(objects)) % 2 == 1
        objects.boxes[small, 2:4] *= 0.8
        return fh.Sample(draw(seed, objects=objects).image, objects.replace(labels=np.where(small, "small", "large")))

    assert_finds(fh.train([two_sizes(seed) for seed in range(8)]), [two_sizes(seed) for seed in range(100, 108)])


@pytest.fixture(scope="module")
def bolt_model(draw):
    return fh.train([draw(seed, size=(400, 300), sizes=(40, 50), parts=["bolt"]) for seed in range(8)])


@pytest.mark.parametrize("between", [90, 50])
def test_objects_that_cross_both_survive(bolt_model, placed, assert_finds, between):
    crossing = [[(160, 120, 20, 100, angle), (163, 124, 20, 100, angle + between)] for angle in range(0, 360, 67)]
    assert_finds(bolt_model, [placed(boxes, "bolt", seed=seed) for seed, boxes in enumerate(crossing)], 0.9)


def test_objects_side_by_side_each_get_one_box(bolt_model, placed, assert_finds):
    def rack(angle):
        centres = fh.Detections(boxes=[160, 120, 1, 1, angle]).to_image([(21 * i, 0) for i in range(-2, 3)])[0]
        return placed([(*centre, 20, 100, angle) for centre in centres], "bolt", seed=angle)

    assert_finds(bolt_model, [rack(angle) for angle in (0, 40, 135, 260)])


def test_objects_12_pixels_across_are_found_in_rows_that_touch(placed, assert_finds):
    def rows(seed):
        angle = np.random.default_rng(seed).uniform(0, 360)
        offsets = [(12 * column, 34 * row) for column in range(-3, 4) for row in (-1, 0, 1)]
        centres = fh.Detections(boxes=[100, 80, 1, 1, angle]).to_image(offsets)[0]
        return placed([(*centre, 12, 20, angle) for centre in centres], "pin", seed=seed, size=(200, 160))

    assert_finds(fh.train([rows(seed) for seed in range(6)]), [rows(seed) for seed in range(100, 105)])


def test_a_few_unlabelled_objects_do_not_poison_training(draw, unseen_keys, assert_finds):
    samples = [draw(seed) for seed in range(12)]
    model = fh.train([fh.Sample(one.image, one.objects[index % 2 :]) for index, one in enumerate(samples)])
    assert_finds(model, unseen_keys)


def test_difficult_objects_and_ignored_regions_are_not_background(draw, unseen_keys, assert_finds):
    def one_of_many(seed):
        sample = draw(seed, size=(400, 300), count=8, masked=True)
        if seed % 2:
            return fh.Sample(sample.image, sample.objects.replace(difficult=np.arange(len(sample.objects)) > 0))
        ignore = np.zeros(sample.mask.shape, bool)
        for corners in sample.objects[1:].corners.astype(int):
            ignore[corners[:, 1].min() : corners[:, 1].max(), corners[:, 0].min() : corners[:, 0].max()] = True
        return fh.Sample(sample.image, sample.objects[0], ignore=ignore)

    model = fh.train([one_of_many(seed) for seed in range(12)])
    assert model.class_info["key"].examples == 12
    assert_finds(model, unseen_keys)


def test_boxes_drawn_in_a_hurry_train(keys, unseen_keys, assert_finds):
    random = np.random.default_rng(0)

    def loosened(objects):
        boxes = objects.boxes + random.normal(0, [2.5, 2.5, 0, 0, 5], objects.boxes.shape)
        boxes[:, 2:4] *= random.uniform(1, 1.25, (len(boxes), 2))
        return objects.replace(boxes=boxes)

    model = fh.train([fh.Sample(one.image, loosened(one.objects)) for one in keys])
    assert assert_finds(model, unseen_keys).heading_error < 3


def test_good_held_out_figures_are_kept_and_shown(key_model):
    info = key_model.class_info["key"]
    assert 4 <= info.held_out.objects <= info.examples / 2
    assert min(info.held_out.precision, info.held_out.recall) >= 0.85
    assert f"{info.held_out.recall:.3f}" in repr(key_model)


def test_labels_on_nothing_get_poor_figures_and_advice(draw):
    model = fh.train([fh.Sample(draw(seed, count=0).image, draw(50 + seed).objects) for seed in range(8)], refine=False)
    info = model.class_info["key"]
    assert min(info.held_out.precision, info.held_out.recall) < 0.5
    assert info.advice
    assert info.advice[0] in repr(model)
