"""Each option of `detect`, and large images in pieces."""

import numpy as np
import pytest

import fiddlehead as fh
from fiddlehead import _core
from fiddlehead.scenes import PARTS

SIZES = (45, 64, 90, 128)
ANGLES = (350, 10, 100, 215)
NAMES = ("key", "bracket", "bracket", "key")


@pytest.fixture(scope="module")
def row(placed):
    """Four parts, which differ in place, size and heading."""
    stretches = np.sqrt([PARTS[name].aspect for name in NAMES])
    boxes = np.column_stack([(50, 150, 300, 500), [120] * 4, SIZES * stretches, SIZES / stretches, ANGLES])
    return placed(boxes, NAMES, size=(620, 240))


def which(found, sample):
    """The objects that were found, in order. Anything else that was found is -1."""
    overlaps = _core.iou(found.boxes, sample.objects.boxes)
    return sorted(np.where(overlaps.max(axis=1) > 0.8, overlaps.argmax(axis=1), -1).tolist())


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [0, 1, 2, 3]),
        ({"min_size": 80}, [2, 3]),
        ({"max_size": 72}, [0, 1]),
        ({"min_size": 56, "max_size": 104}, [1, 2]),
        *(({"min_size": size, "max_size": size}, [index]) for index, size in enumerate(SIZES)),
        ({"min_size": 1e6}, []),
        ({"max_size": 10}, []),
        ({"angles": (-20, 20)}, [0, 1]),
        ({"angles": (340, 20)}, [0, 1]),
        ({"angles": (20, 340)}, [2, 3]),
        ({"angles": (14, 96)}, []),
        ({"angles": (0, 360)}, [0, 1, 2, 3]),
        ({"region": (100, 0, 400, 240)}, [1, 2]),
        ({"region": (497, 117, 503, 123)}, [3]),
        ({"region": (-1e30, -1e30, 100, 1e30)}, [0]),
        ({"region": (0, 0, 620, 115)}, []),
        ({"region": (1000, 1000, 2000, 2000)}, []),
        ({"classes": ["key"]}, [0, 3]),
        ({"classes": "bracket"}, [1, 2]),
        ({"classes": []}, []),
        ({"min_score": {"key": 1}}, [1, 2]),
        ({"max_count": 0}, []),
        ({"classes": ["key"], "angles": (180, 270), "min_size": 100, "region": (300, 0, 620, 240)}, [3]),
    ],
    ids=str,
)
def test_options_narrow_the_search(parts_model, row, options, expected):
    assert which(parts_model.detect(row.image, **options), row) == expected


def test_a_mirrored_object_is_searched_by_its_own_heading(key_model, placed):
    sample = placed([(80, 120, 36, 69, 40), (240, 120, 36, 69, 320)], mirrored=True)
    assert which(key_model.detect(sample.image, angles=(30, 50)), sample) == [0]


def test_one_size_finds_objects_of_any_one_size(key_model, draw):
    for size in np.geomspace(40, 80, 7):
        sample = draw(7, sizes=(size, size), count=2)
        assert which(key_model.detect(sample.image, min_size=size, max_size=size), sample) == [0, 1], size


def test_objects_smaller_than_in_training_are_found_when_asked_for(key_model, draw, assert_finds):
    sample = draw(7, sizes=(22, 24))
    assert len(key_model.detect(sample.image)) == 0
    assert_finds(key_model, [sample], 1, min_size=20)


def test_a_threshold_only_cuts_the_ranking(parts_model, row):
    everything = parts_model.detect(row.image, min_score=0)
    assert len(everything) > 4
    assert (np.diff(everything.scores) < 0).all()
    for count in (1, 3, 5):
        assert parts_model.detect(row.image, min_score=everything.scores[count - 1]) == everything[:count]
        assert parts_model.detect(row.image, min_score=0, max_count=count) == everything[:count]


def test_a_region_keeps_the_whole_image_s_poses(parts_model, row):
    whole = parts_model.detect(row.image)
    assert parts_model.detect(row.image, region=(100, 0, 620, 240)) == whole[whole.boxes[:, 0] >= 100]


@pytest.fixture(scope="module")
def survey(placed):
    """Keys at every column and row of a long image, so that some lie across any seam."""
    random = np.random.default_rng(0)
    along = np.arange(50, 4150, 20)
    boxes = [(x, 50 + 85 * (index % 4), 36, 69, random.uniform(0, 360)) for index, x in enumerate(along)]
    return placed(boxes, size=(4200, 360))


@pytest.mark.parametrize("tall", [False, True])
def test_no_object_is_lost_or_doubled_at_a_seam(key_model, survey, tall):
    found = key_model.detect(survey.image.swapaxes(0, 1) if tall else survey.image)
    centres = found.boxes[:, 1::-1] if tall else found.boxes[:, :2]
    distances = np.linalg.norm(centres[:, None] - survey.objects.boxes[:, :2], axis=-1)
    assert (distances.min(axis=0) < 1).all()
    assert ((distances < 18).sum(axis=0) == 1).all()
    assert len(found) <= 1.02 * len(survey.objects)


@pytest.mark.parametrize("options", [{"max_size": 60}, {"min_size": 45, "max_size": 130}], ids=str)
def test_a_crop_with_its_reach_gives_what_the_whole_image_does(key_model, survey, options):
    search = key_model.search(**options)
    reach, alignment = key_model.reach(search), key_model.alignment(search)
    whole = key_model.detect(survey.image, **options)
    pieces = []
    for left in range(0, 4200, 1400):
        start = max(left - reach, 0) // alignment * alignment
        crop = survey.image[:, start : left + 1400 + reach]
        piece = key_model.search(region=(left, 0, left + 1400, 360), **options)
        pieces.append(key_model.find_in_crop(np.ascontiguousarray(crop), piece, (start, 0)))
    assert start > 0
    joined = fh.Detections.concatenate(pieces)
    joined, whole = (found[np.argsort(found.boxes[:, 0])] for found in (joined, whole))
    assert joined.corners == pytest.approx(whole.corners, abs=0.001)
    assert joined.scores.tolist() == whole.scores.tolist()
