"""Datasets built in Python, their masks, and how they show themselves."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import fiddlehead as fh
from fiddlehead.datasets import white_level
from fiddlehead.datasets.regions import Polygons, Runs, split_mask
from fiddlehead.datasets.summary import summarise

IMAGE = np.zeros((40, 60), np.uint8)
BOXES = [[10, 10, 10, 10, 0], [40, 20, 20, 10, 0]]
NUMBERED = np.zeros((40, 60), int)
NUMBERED[5:15, 5:15], NUMBERED[15:25, 30:50] = 1, 2
SMALL_MASKS = arrays(
    np.uint8, st.tuples(st.integers(1, 12), st.integers(1, 12)), elements=st.integers(0, 2), fill=st.nothing()
)


def test_a_dataset_from_arrays_and_boxes():
    data = fh.Dataset([fh.Sample(IMAGE, BOXES), fh.Sample(IMAGE)], format="mine")
    assert data[0].image is IMAGE and data[0].path is None and data[0].mask is None
    assert (data.classes, len(data[1].objects)) == (["object"], 0)
    assert (data[1:].format, len(data[1:]), len(data + data)) == ("mine", 1, 4)


@pytest.mark.parametrize("boxes", [BOXES, None])
@pytest.mark.parametrize("mask", [NUMBERED, NUMBERED > 0, 255 * (NUMBERED > 0)])
def test_a_mask_is_numbered_by_object(boxes, mask):
    sample = fh.Sample(IMAGE, boxes, mask=mask)
    assert sample.objects.boxes.tolist() == BOXES
    np.testing.assert_array_equal(sample.mask, NUMBERED)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"objects": [[1, 2, 3, 4]]}, "N×5"),
        ({"objects": BOXES, "mask": NUMBERED.T}, "shape of mask"),
        ({"objects": BOXES[:1], "mask": NUMBERED}, "number 2"),
        ({"objects": BOXES, "mask": NUMBERED / 3}, "whole numbers"),
    ],
)
def test_a_bad_sample(arguments, cause):
    with pytest.raises(fh.FiddleheadError, match=cause):
        fh.Sample(IMAGE, **arguments)


def test_white_is_that_of_the_deepest_image():
    dark, bright = (fh.Sample(np.full((4, 4), value, np.uint16)) for value in (900, 3000))
    assert white_level([fh.Sample(IMAGE)]) is None
    assert white_level([fh.Sample(IMAGE), dark, bright]) == 4095
    assert (dark.image[0, 0], dark.read(4095)[0, 0]) == (224, 56)


@given(SMALL_MASKS)
def test_the_parts_of_a_mask_are_those_of_a_flood_fill(mask):
    unseen, expected = {tuple(pixel) for pixel in np.argwhere(mask).tolist()}, set()
    while unseen:
        part = [unseen.pop()]
        for y, x in part:
            near = {(y + dy, x + dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1)} & unseen
            part += (joined := {pixel for pixel in near if mask[pixel] == mask[y, x]})
            unseen -= joined
        expected.add((int(mask[part[0]]), frozenset(part)))
    found = set()
    for value, region in split_mask(mask):
        region.paint(canvas := np.zeros_like(mask), 1)
        found.add((value, frozenset(map(tuple, np.argwhere(canvas).tolist()))))
    assert found == expected


@given(SMALL_MASKS)
def test_run_lengths_paint_their_mask(mask):
    flat = np.concatenate([[0], mask.T.ravel() > 0, [2]])
    counts = np.diff(np.flatnonzero(np.diff(flat)), prepend=0)
    Runs.of_counts(counts, *mask.shape, by_column=True).paint(canvas := np.zeros_like(mask), 1)
    np.testing.assert_array_equal(canvas, mask > 0)


@given(st.tuples(st.floats(-9, 69), st.floats(-9, 49), st.floats(1, 50), st.floats(1, 50), st.floats(0, 360)))
def test_a_polygon_holds_the_pixels_whose_centres_are_inside(box):
    Polygons([fh.Detections(boxes=box).corners.ravel().tolist()]).paint(canvas := IMAGE.copy(), 1)
    rows, columns = np.indices(IMAGE.shape) + 0.5
    offsets = (columns - box[0] + 1j * (rows - box[1])) * np.exp(-1j * np.radians(box[4]))
    outside = np.maximum(abs(offsets.real) - box[2] / 2, abs(offsets.imag) - box[3] / 2)
    assert canvas[outside < -1e-6].all() and not canvas[outside > 1e-6].any()


def labelled(angles, size=(40, 20), name="bolt"):
    return [fh.Sample(IMAGE, fh.Detections(boxes=[30, 20, *size, angle], labels=name)) for angle in angles]


ALL_ROUND = labelled(range(0, 360, 12))


@pytest.mark.parametrize(
    ("samples", "problem"),
    [
        (ALL_ROUND[:3], "only 3 objects"),
        (labelled(np.linspace(0, 6.2, 30)), "radians"),
        (labelled(range(0, 180, 6)), "axis but not its front"),
        (ALL_ROUND + labelled([5], (20, 40)), "first corner may not be the object's own top-left: 1 box in sample 30"),
        (ALL_ROUND + labelled([5], (8, 4)), "smaller than"),
        (ALL_ROUND + labelled([5], name="Bolt"), "nearly that of Bolt"),
        ([*ALL_ROUND, fh.Sample(IMAGE, fh.Detections(boxes=[[9, 9, 40, 20, 0]] * 2, labels="bolt"))], "twice"),
    ],
)
def test_the_signs_of_a_labelling_mistake(samples, problem):
    [found] = summarise(samples)[-1].problems
    assert problem in found


def test_a_summary_and_its_views():
    data = fh.Dataset([*labelled([350, 0, 20], name="<b>"), *ALL_ROUND, fh.Sample(IMAGE)], format="dota", split="train")
    odd, bolt = summarise(data)
    assert (odd.angles, bolt.objects, bolt.aspect, bolt.problems) == ((-10, 20), 30, 2, ())
    assert repr(data).startswith("Dataset: 34 images (1 with no object), 33 objects, format dota, split train")
    assert "-10° to 20°" in repr(data) and "&lt;b&gt;" in data._repr_html_() and "<b>" not in data[0]._repr_html_()
    assert repr(fh.Dataset()) == "Dataset: 0 images, 0 objects"


def test_a_mask_from_a_function_is_shared_out_like_any_other():
    mask = np.zeros((40, 100), np.uint8)
    mask[10:30, 10:30] = mask[10:30, 60:80] = 255
    sample = fh.Sample(mask, [[20, 20, 20, 20, 0], [70, 20, 20, 20, 0]], mask=lambda: mask)
    assert sample.mask[20, [0, 20, 70]].tolist() == [0, 1, 2]
