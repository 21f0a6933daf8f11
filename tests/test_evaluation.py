import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fiddlehead import Dataset, Detections, FiddleheadError, Model, Sample, evaluate
from fiddlehead.config import Settings
from fiddlehead.evaluation.advice import interval, next_steps, verdict
from fiddlehead.evaluation.curves import Curves
from fiddlehead.evaluation.mistakes import mistakes
from fiddlehead.evaluation.pixels import score_pixels
from fiddlehead.model import ClassInfo
from fiddlehead.report import write_report

BLANK = np.zeros((100, 400), np.uint8)


def at(*xs, angle=0, **columns):
    return Detections(boxes=[[x, 50, 20, 20, angle] for x in xs], **columns)


def scored(found, objects, ignore=None, **options):
    return evaluate([found], [Sample(BLANK, objects, ignore=ignore)], **options)


class Scripted(Model):
    """Answers every image with the same detections."""

    method = "scripted"

    def __init__(self, answer, **knowledge):
        info = ClassInfo(name="object", examples=1, sizes=(20, 20), **{"min_size": 16, "min_score": 0.5} | knowledge)
        super().__init__(classes=[info], settings=Settings(), white=None, parameters={}, arrays={})
        self.answer, self.calls = answer, 0

    train = None

    def find(self, pixels, search):
        self.calls += 1
        return search.narrow(self.answer)


def test_the_figures_of_a_worked_example():
    result = scored(at(20, 300, 60, 100, scores=[0.9, 0.8, 0.7, 0.2]), at(20, 60, 100, 140), min_score=0.5)
    assert (result.precision, result.recall, result.eer, result.count_error) == (2 / 3, 0.5, 0.75, 1)
    assert result.ap == pytest.approx((1 + 0.75 + 0.75) / 4)
    assert result.curves.recall.tolist() == [0.25, 0.25, 0.5, 0.75]


def test_the_best_score_takes_an_object_and_a_second_box_is_a_false_alarm():
    (image,) = scored(at(20, 24, scores=[0.3, 0.9]), at(20)).images
    assert (image.found.boxes[:, 0].tolist(), image.partners.tolist()) == ([24, 20], [0, -1])


@pytest.mark.parametrize(("x", "recall"), [(26.6, 1), (26.7, 0)])
def test_a_match_needs_half_the_union(x, recall):
    assert scored(at(x), at(20)).recall == recall


def test_a_crowded_image_is_matched_throughout():
    objects = at(*np.random.default_rng(0).permutation(500) * 21)
    (image,) = scored(objects.replace(boxes=objects.boxes + np.array([5, 0, 0, 0, 0])), objects).images
    assert image.partners.tolist() == list(range(500))


def test_difficult_objects_and_ignored_regions_count_for_nothing():
    ignore = np.zeros(BLANK.shape, bool)
    ignore[:, 200:300] = True
    result = scored(at(20, 60, 61, 250, 305), at(20, 60, 100, difficult=[False, True, True]), ignore)
    assert (result.objects, result.hits, result.false_alarms) == (1, 1, 1)


def test_classes_are_scored_apart_and_together():
    result = scored(
        at(20, 60, 100, labels=["a", "a", "a"], scores=[0.9, 0.8, 0.1]), at(20, 60, 100, labels=list("aab"))
    )
    assert (result.per_class["a"].ap, result.per_class["b"].ap, result.ap) == (1, 0, 0.5)
    assert (result.eer, result.eer_any_class) == (2 / 3, 1)
    assert result.confusion == {"a": {"a": 2}, "b": {"a": 1}}


@pytest.mark.parametrize(("symmetry", "error"), [(None, 177), (180, 3), ({"object": 60}, 3), ("round", math.nan)])
def test_heading_error_is_modulo_the_symmetry(symmetry, error):
    result = scored(at(20, angle=182), at(20, angle=359), symmetry=symmetry)
    assert result.heading_error == pytest.approx(error, nan_ok=True)


@pytest.mark.parametrize(
    ("split", "box", "recall"),
    [
        ("test", [124, 50, 100, 40, 0], 1),
        ("test", [126, 50, 100, 40, 0], 0),
        ("test", [100, 61, 100, 40, 0], 0),
        ("test", [100, 50, 200, 80, 0], 1),
        ("test-scale", [100, 50, 124, 50, 0], 1),
        ("test-scale", [100, 50, 126, 50, 0], 0),
    ],
)
def test_uiuc_is_judged_by_its_own_ellipsoid(split, box, recall):
    data = Dataset([Sample(BLANK, Detections(boxes=[100, 50, 100, 40, 0]))], format="uiuc", split=split)
    assert evaluate([Detections(boxes=box)], data).recall == recall


def test_one_pass_of_a_model_gives_the_threshold_and_the_curve():
    model = Scripted(at(20, 60, angle=180, scores=[0.9, 0.1]), symmetry=180)
    result = evaluate(model, [Sample(BLANK, at(20, 60))])
    assert (model.calls, result.recall, result.eer, result.heading_error) == (1, 0.5, 1, 0)
    assert evaluate(model, [Sample(BLANK, at(20, 60))], min_score=0.05).recall == 1


def test_it_says_what_a_model_could_not_have_found():
    result = evaluate(Scripted(at(), min_size=30), [Sample(BLANK, at(20, 60, labels=["object", "cat"]))])
    assert result.outside_sizes == 1
    assert "outside the sizes searched: 1" in str(result)
    assert "finds no cat" in str(result)


def test_classes_and_region_narrow_the_objects_too():
    objects = at(20, 60, 300, labels=list("aba"))
    result = scored(objects, objects, classes=["a"], region=(0, 0, 100, 100))
    assert (result.objects, result.recall, result.precision, list(result.per_class)) == (1, 1, 1, ["a"])
    assert scored(objects, objects, max_count=2).hits == 2


def test_nothing_to_measure_is_null_in_json():
    plain = json.loads(json.dumps(scored(at(20), at()).to_dict(), allow_nan=False))
    assert (plain["precision"], plain["recall"], plain["heading_error"], plain["count_error"]) == (0, None, None, 1)
    assert plain["per_class"]["object"]["curves"]["precision"] == [0]
    assert "0" in repr(scored(at(), at()))


@pytest.mark.parametrize(
    ("source", "data", "message"),
    [
        ([], [], "empty"),
        ([at()], "planes/test", "load_dataset"),
        ([at()], [BLANK], "make it a Sample"),
        ([at(), at()], [Sample(BLANK)], "detections for 2"),
        ("planes.model", [Sample(BLANK)], "takes a model"),
    ],
)
def test_wrong_arguments_are_explained(source, data, message):
    with pytest.raises(FiddleheadError, match=message):
        evaluate(source, data)


@given(st.lists(st.tuples(st.sampled_from([0.1, 0.5, 0.9]), st.booleans()), min_size=1), st.integers(1, 5))
def test_curves_do_not_depend_on_the_order_of_equal_scores(rows, missed):
    objects = sum(hit for _, hit in rows) + missed
    forward, backward = (Curves.of(*zip(*order, strict=True), objects) for order in (rows, rows[::-1]))
    assert (forward.eer, forward.ap) == (backward.eer, backward.ap)
    assert 0 <= max(forward.eer, forward.ap) <= forward.recall[-1] + 1e-12


def test_pixels_are_scored_pooled_and_per_image():
    def image(truth, probability, ignore=None):
        return np.array([probability]), Sample(BLANK[:1, :4], at(2), mask=np.array([truth], bool), ignore=ignore)

    figures = score_pixels(
        [
            image([1, 1, 0, 0], [0.9, 0.4, 0.1, 0.1]),
            image([1, 0, 0, 0], [0.8, 0.7, 0.6, 0.9], np.array([[False, False, False, True]])),
        ]
    )
    assert (figures.accuracy, figures.precision, figures.recall, figures.eer) == (4 / 7, 2 / 4, 2 / 3, 2 / 3)
    assert (figures.image_precision, figures.image_recall) == pytest.approx((2 / 3, 3 / 4))
    assert figures.nothing_accuracy == pytest.approx(4 / 7)
    assert score_pixels([(BLANK, Sample(BLANK, at(20)))]) is None


def test_a_model_with_masks_gets_pixel_figures_and_shows_them_in_the_report(tmp_path):
    model, mask = Scripted(at(20)), np.zeros(BLANK.shape, bool)
    mask[40:60, 10:30] = True
    model.segment, model.mask_threshold = lambda image: 0.3 * np.roll(mask, 5, axis=1), 0.25
    result = evaluate(model, [Sample(BLANK, at(20), mask=mask), Sample(BLANK, at(20))])
    assert (result.pixels.images, result.pixels.precision, result.to_dict()["pixels"]["recall"]) == (1, 0.75, 0.75)
    write_report(result, tmp_path / "report.html", model=model)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert page.split('id="masks"')[1].split("</section>")[0].count("<img") == 2


def test_mistakes_are_sorted_by_cause_and_advice_follows():
    found = at(20, 60, 100, 300, 350, labels=list("abaaa"), scores=[0.8, 0.9, 0.2, 0.95, 0.6])
    result = scored(found, at(20, 60, 100, 140, labels="a"), min_score=0.5)
    faults = mistakes(result)
    assert [miss.cause.split(";")[0] for miss in faults.misses] == [
        "reported as b",
        "no candidate",
        "scored only 0.200",
    ]
    assert [alarm.subject.boxes[0, 0] for alarm in faults.false_alarms] == [60, 350]
    assert [alarm.subject.boxes[0, 0] for alarm in faults.doubtful] == [300]
    assert verdict(result)[0] == "Do not rely on it yet"
    assert "a reported as b" in " ".join(next_steps(result, faults))


def test_advice_names_the_size_limit_and_the_threshold_that_would_help():
    found = Detections(boxes=[[20, 50, 20, 20, 0], [200, 50, 90, 90, 0]], scores=[0.87659, 0.6])
    result = scored(found, at(20))
    advice = " ".join(next_steps(result, mistakes(result)))
    assert "max_size=25" in advice
    assert "min_score=0.8765" in advice


def test_a_perfect_score_on_few_objects_is_not_called_reliable():
    assert "too few" in verdict(scored(at(20), at(20)))[0]
    assert interval(10, 10) == pytest.approx((0.7225, 1), abs=1e-4)
