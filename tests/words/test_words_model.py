import pickle
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw

import fiddlehead as fh
from fiddlehead import _core, api, model_file
from fiddlehead.errors import ImageError, ModelError, SettingError

BOTH = ("dotted", "tiled")


def overlap(first, second):
    return (first & second).sum() / (first | second).sum()


def test_the_default_outlines_each_object_of_each_class(dense_model, street):
    for seed in range(100, 104):
        sample = street(seed, BOTH)
        found = dense_model.detect(sample.image)
        assert sorted(found.labels) == list(BOTH)
        assert overlap(dense_model.segment(sample.image) >= dense_model.mask_threshold, sample.mask > 0) > 0.88
        for one in found:
            index = BOTH.index(one.labels[0])
            canvas = Image.new("1", sample.size)
            ImageDraw.Draw(canvas).polygon((one.contours[0] - 0.5).ravel().tolist(), 1)
            assert overlap(np.asarray(canvas), sample.mask == index + 1) > 0.85
            assert overlap(dense_model.segment(sample.image, BOTH[index]) >= 0.5, sample.mask == index + 1) > 0.85
            assert _core.iou(one.boxes, sample.objects.boxes)[0, index] > 0.8


def test_training_reports_held_out_figures(dense_model):
    for info in dense_model.class_info.values():
        assert (info.examples, info.held_out.objects, info.held_out.recall, info.oriented) == (12, 2, 1, False)


def test_objects_that_touch_are_parted_and_one_at_the_edge_is_truncated(street):
    def pair(seed, x):
        return street(seed, ("dotted", "dotted"), boxes=[(x, 70 + 5 * seed, 100, 76, 0), (x + 94, 96, 100, 76, 0)])

    model = fh.train([pair(seed, 50 + 8 * seed) for seed in range(6)], method="words", words=32, steps=120)
    found = model.detect(pair(7, 40).image)
    assert found[np.argsort(found.boxes[:, 0])].truncated.tolist() == [True, False]


def test_an_image_far_larger_than_the_training_ones_is_also_read_shrunk(dense_model, street):
    sample = street(101, BOTH)
    large = Image.fromarray(sample.image).resize((1024, 768), Image.Resampling.BICUBIC)
    assert (dense_model.segment(large)[::4, ::4][sample.mask > 0] >= 0.5).mean() > 0.8


def test_a_lower_min_size_searches_for_smaller_objects(dense_model, street):
    small = Image.fromarray(street(101, BOTH).image).resize((102, 77), Image.Resampling.BICUBIC)
    assert not len(dense_model.detect(small))
    assert sorted(dense_model.detect(small, min_size=22).labels) == list(BOTH)


def test_options_narrow_the_results_or_are_refused_by_name(words_model, street):
    image = street(100, BOTH).image
    everything = words_model.detect(image, min_score=0)
    assert set(everything.labels) == set(BOTH)
    assert (np.diff(everything.scores) <= 0).all()
    for options, kept in [
        ({"classes": ["tiled"]}, everything.labels == "tiled"),
        ({"region": (0, 0, 128, 192)}, everything.boxes[:, 0] < 128),
        ({"max_count": 1}, [0]),
        ({"max_size": 10}, []),
        ({"min_size": 400}, []),
    ]:
        assert words_model.detect(image, min_score=0, **options) == everything[np.arange(len(everything))[kept]]
    assert words_model.detect(image[..., ::-1], min_score=0, bgr=True) == everything
    with pytest.raises(SettingError, match="angles"):
        words_model.detect(image, angles=(-20, 20))
    with pytest.raises(SettingError, match="did you mean 'tiled'"):
        words_model.segment(image, "tiles")


@pytest.mark.parametrize(
    "shape", [(0, 0), (0, 50), (50, 0, 3), (1, 1), (3, 200), (17, 16, 3), (120, 160), (120, 160, 3)]
)
def test_an_image_with_no_keypoints_gives_an_empty_result(words_model, shape):
    blank = np.full(shape, 40, np.uint8)
    found, mask = words_model.detect(blank, min_score=0), words_model.segment(blank)
    assert (len(found), found.contours, mask.shape, mask.max(initial=0)) == (0, [], shape[:2], 0)


@pytest.mark.parametrize("shape", [(1, 9), (9, 1, 3), (16, 300), (65, 33, 3), (30, 1500)])
def test_any_size_of_image_gives_probabilities_of_that_size(words_model, shape):
    mask = words_model.segment(np.random.default_rng(0).integers(0, 256, shape, np.uint8))
    assert mask.shape == shape[:2]
    assert 0 <= mask.min() <= mask.max() <= 1


def test_the_report_has_no_mask_for_an_image_with_no_pixels(dense_model, street, tmp_path):
    evaluation = fh.evaluate(dense_model, [fh.Sample(np.zeros((0, 0))), street(100, BOTH)])
    fh.report.write_report(evaluation, tmp_path / "report.html", model=dense_model)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert 'alt="image 1"' in page and 'alt="image 0"' not in page


def test_an_image_past_the_limit_is_refused(words_model):
    with pytest.raises(ImageError, match="limit"):
        words_model.segment(np.zeros((8001, 8000), np.uint8))


def test_a_saved_or_pickled_model_gives_the_same_on_any_threads(words_model, street, tmp_path):
    image = street(100, BOTH, size=(640, 300)).image
    words_model.save(tmp_path / "model")
    copies = fh.load(tmp_path / "model", threads=1), fh.load(tmp_path / "model", threads=3)
    for copy in (*copies, pickle.loads(pickle.dumps(words_model))):
        assert np.array_equal(copy.segment(image), words_model.segment(image))
        assert copy.detect(image, min_score=0) == words_model.detect(image, min_score=0)


def test_altered_arrays_are_refused_or_harmless(words_model, street):
    header, arrays = model_file.unpack(words_model.to_bytes())
    image = street(100, BOTH).image
    for name, array in arrays.items():
        faults = [array[:-1], array[:0], array[None], array.astype(np.int16)]
        if array.dtype.kind == "f":
            faults += [np.full_like(array, np.nan), *([array * 1e30] if name in ("sizing", "centres") else [])]
        for altered in (*({**arrays, name: fault} for fault in faults), {k: arrays[k] for k in arrays if k != name}):
            with pytest.raises(ModelError):
                api.from_bytes(model_file.pack(header, altered))
        if array.dtype.kind == "f" and name not in ("sizing", "centres"):
            model = api.from_bytes(model_file.pack(header, {**arrays, name: np.sign(array) * array.dtype.type(3e38)}))
            assert 0 <= model.segment(image).min() <= model.segment(image).max() <= 1
            assert (model.detect(image, min_score=0).scores <= 1).all()
    with pytest.raises(ModelError):
        api.from_bytes(model_file.pack(replace(header, settings={**header.settings, "words": 63}), arrays))


def test_figures_show_the_steps_at_the_size_of_the_image(dense_model, paper_model, street):
    sample = street(100, BOTH)
    assert set(dense_model.figures(sample.image)) == {"votes"}
    pictures = paper_model.figures(sample.image)
    assert {name: one.size for name, one in pictures.items()} == dict.fromkeys(
        ["votes", "keypoints", "preprocessed"], sample.size
    )
    votes = np.asarray(pictures["votes"])
    assert votes[sample.mask > 0].mean() > votes[sample.mask == 0].mean()
    for colour in (0, 255, 64), (255, 255, 0):
        assert (np.asarray(pictures["keypoints"]) == colour).all(axis=2).any()
