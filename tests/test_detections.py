import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fiddlehead import Detections, FiddleheadError
from fiddlehead.errors import MissingExtraError
from fiddlehead.extras import require

box = st.tuples(*[st.floats(-1e4, 1e4)] * 2, *[st.floats(1, 500)] * 2, st.floats(-720, 720))
boxes = st.lists(box, max_size=5)


@pytest.fixture
def found():
    return Detections(
        boxes=[[50, 40, 20, 10, 90], [10, 20, 8, 30, 200]],
        scores=[0.9, 0.4],
        labels=["nut", "bolt"],
        mirrored=[False, True],
    )


def test_corners_run_clockwise_from_the_objects_own_top_left(found):
    np.testing.assert_allclose(found.corners[0], [[55, 30], [55, 50], [45, 50], [45, 30]])


@given(boxes)
def test_corners_give_the_box_back_in_either_winding(rows):
    corners = Detections(boxes=rows).corners
    for order in ([0, 1, 2, 3], [0, 3, 2, 1]):
        np.testing.assert_allclose(Detections(corners=corners[:, order]).corners, corners, atol=1e-6)


@pytest.mark.parametrize(("given_angle", "angle"), [(-90, 270), (360, 0), (725, 5), (-1e-20, 0)])
def test_angles_are_wrapped(given_angle, angle):
    assert Detections(boxes=[0, 0, 1, 1, given_angle]).boxes[0, 4] == angle


def test_it_indexes_like_numpy(found):
    assert found[found.scores > 0.5] == found[0] == found[:1] == found[[0]] == next(iter(found))
    assert found[-1].labels.tolist() == ["bolt"]
    assert found[::-1].best_first() == found == Detections.concatenate(found)
    assert len(found[[]]) == 0
    with pytest.raises(IndexError):
        found[2]


def test_contours_follow_their_rows(found):
    outlined = found.replace(contours=[[[0, 0], [1, 0], [1, 1]], [[5, 5], [6, 5], [6, 6], [5, 6]]])
    assert [len(contour) for contour in outlined[::-1].contours] == [4, 3]
    assert pickle.loads(pickle.dumps(outlined)) == outlined != found


def test_the_callers_array_is_left_alone():
    rows = np.array([[0.0, 0, 1, 1, -90]])
    Detections(boxes=rows)
    assert rows[0, 4] == -90


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"boxes": np.zeros((5, 4))}, r"N×5.*\(5, 4\)"),
        ({"boxes": [[0, 0, 1, 1, 0], [1]]}, "boxes cannot be read"),
        ({"boxes": [[0, np.nan, 1, 1, 0]]}, "finite"),
        ({"boxes": [[0, 0, -3, 1, 0]]}, "-3 is no width"),
        ({"boxes": [[0, 0, 1, 1, 0]], "scores": [1.5]}, "between 0 and 1"),
        ({"boxes": [[0, 0, 1, 1, 0]], "scores": [np.nan]}, "between 0 and 1"),
        ({"boxes": [[0, 0, 1, 1, 0]], "labels": ["a", "b"]}, "labels"),
        ({"boxes": [[0, 0, 1, 1, 0]], "contours": []}, "0 contours"),
        ({"boxes": [], "corners": []}, "not both"),
    ],
)
def test_bad_columns_are_named(columns, message):
    with pytest.raises(FiddleheadError, match=message):
        Detections(**columns)


def test_points_turn_and_mirror_with_the_object():
    pair = Detections(boxes=[[100, 50, 20, 40, 90]] * 2, mirrored=[False, True])
    np.testing.assert_allclose(pair.to_image((3, -10)), [[110, 53], [110, 47]])
    np.testing.assert_allclose(pair.to_image([(0, -0.5), (0, 0)], relative=True), [[[120, 50], [100, 50]]] * 2)
    assert Detections().to_image((1, 2)).shape == (0, 2)


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("shape", [(12, 8), (12, 8, 3)])
def test_a_crop_undoes_the_turn(turns, shape):
    part = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    turned = np.rot90(part, -turns)
    image = np.zeros((40, 40, *shape[2:]), np.uint8)
    image[5 : 5 + turned.shape[0], 7 : 7 + turned.shape[1]] = turned
    found = Detections(boxes=[7 + turned.shape[1] / 2, 5 + turned.shape[0] / 2, 8, 12, 90 * turns])
    np.testing.assert_array_equal(found.crops(image)[0], part)
    np.testing.assert_array_equal(found.crops(image, margin=2)[0][2:-2, 2:-2], part)


def test_crops_are_black_outside_the_image_and_averaged_when_shrunk():
    stripes = np.tile(np.array([0, 200], np.uint8), (64, 32))
    whole, outside = Detections(boxes=[[32, 32, 64, 64, 0], [500, 0, 9, 9, 30]]).crops(stripes, size=(8, 8))
    assert (whole == 100).all()
    assert outside.shape == (8, 8)
    assert not outside.any()
    with pytest.raises(FiddleheadError, match="a crop has"):
        Detections(boxes=[0, 0, 1e9, 1e9, 0]).crops(stripes)


def test_opencv_finds_the_same_corners(found):
    cv2 = pytest.importorskip("cv2")
    for rectangle, corners in zip(found.to_opencv(), found.corners, strict=True):
        # OpenCV starts at the bottom-left corner.
        np.testing.assert_allclose(np.roll(cv2.boxPoints(rectangle), -1, axis=0) + 0.5, corners, atol=1e-4)


def test_pandas_gets_a_row_for_each(found):
    pytest.importorskip("pandas")
    frame = found.to_pandas()
    assert frame.query("mirrored").label.tolist() == ["bolt"]
    np.testing.assert_array_equal(frame[["cx", "cy", "width", "height", "angle"]], found.boxes)
    assert list(Detections().to_pandas().columns) == list(frame.columns)


def test_supervision_draws_and_returns_the_boxes(found):
    sv = pytest.importorskip("supervision")
    theirs = found.replace(classes=["washer", "bolt", "nut"]).to_supervision()
    assert theirs.class_id.tolist() == [2, 1]
    np.testing.assert_allclose(theirs.xyxy[0], [45, 30, 55, 50])
    assert sv.OrientedBoxAnnotator().annotate(np.zeros((80, 80, 3), np.uint8), theirs)[40, 55].any()
    back = Detections.from_supervision(theirs)
    np.testing.assert_allclose(back.boxes, found.boxes)
    assert back.replace(boxes=found.boxes) == found
    assert len(Detections.from_supervision(Detections().to_supervision())) == 0
    upright = Detections.from_supervision(sv.Detections(xyxy=np.array([[0.0, 10, 20, 50]]), class_id=np.array([3])))
    assert upright == Detections(boxes=[10, 30, 20, 40, 0], labels="3")


def test_names_stay_text_in_a_terminal_and_a_notebook(found):
    odd = found.replace(labels=["<b>", "\x1b[2J"])
    assert "\\x1b[2J" in repr(odd)
    assert "&lt;b&gt;" in odd._repr_html_()


def test_a_missing_extra_gives_the_command_that_installs_it():
    with pytest.raises(MissingExtraError, match=r'pip install "\.\[pandas\]"'):
        require("fiddlehead.absent", "pandas")
