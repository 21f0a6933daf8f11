"""The rotation paper's two steps, and its choices one at a time."""

import numpy as np
import pytest

import fiddlehead as fh
from fiddlehead import _core
from fiddlehead.errors import SettingError

PLANES = 16
"""Orientation planes per 180°, however wide the bins are."""


@pytest.fixture(scope="module")
def two_step_model(keys):
    return fh.train(keys, preset="paper", ferns=100)


def probes_of(model):
    """Ferns × bits × the two probes × (column, row, plane)."""
    return model.arrays["groups.0.ferns.probes"].reshape(-1, model.settings.bits, 2, 3).astype(int)


def test_the_preset_is_the_paper_s_method():
    settings = fh.api.choose({"preset": "paper"}, {})[1]
    assert (settings.gradient, settings.pooling, settings.levels_per_octave) == ("prewitt", "integral", 2)
    assert (settings.cell, settings.block, settings.bins, settings.estimator_bins) == (3, 3, 4, 8)
    assert (settings.headings, settings.propose, settings.selection, settings.refine) == (
        16,
        "estimator",
        "pool",
        False,
    )
    assert settings.ferns * settings.bits == pytest.approx(2000, rel=0.1)


def test_two_steps_find_both_hands_and_their_headings(two_step_model, unseen_keys, draw):
    flipped = [draw(seed, objects=one.objects.replace(mirrored=True)) for seed, one in enumerate(unseen_keys)]
    for samples in (unseen_keys, flipped):
        result = fh.evaluate(two_step_model, samples)
        assert result.eer >= 0.8
        assert np.mean(result.heading_errors < 15) >= 0.8


def test_each_fern_lies_in_a_block_on_the_object(two_step_model):
    assert np.ptp(probes_of(two_step_model)[..., :2], axis=(1, 2)).max() <= 2
    probes, weights = two_step_model.fern_layout("key")
    assert probes.shape == (100, 2 * two_step_model.settings.bits, 2)
    assert weights.shape == (100,)
    assert abs(probes).max() < 1


def test_hypotheses_cover_the_objects_and_thin_out_with_the_threshold(two_step_model, unseen_keys):
    covered = []
    for sample in unseen_keys:
        many, few = (two_step_model.hypotheses(sample.image, threshold=threshold) for threshold in (0, 3))
        assert many == many.best_first()
        assert (many.boxes[:, 4] % 22.5 == 0).all()
        assert len(few) < len(many)
        assert (few.scores >= 1 / (1 + np.exp(-3))).all()
        covered += list(_core.iou(sample.objects.boxes, many.boxes).max(axis=1) >= 0.5)
    assert np.mean(covered) >= 0.9
    assert len(two_step_model.hypotheses(sample.image, threshold=100)) == 0
    assert len(two_step_model.hypotheses(np.zeros((1, 1), np.uint8))) == 0


def test_hypotheses_take_the_options_of_detect(two_step_model, unseen_keys):
    found = two_step_model.hypotheses(unseen_keys[0].image, region=(0, 0, 200, 240), angles=(0, 180), max_count=5)
    assert 0 < len(found) <= 5
    assert (found.boxes[:, 0] < 200).all()
    assert (found.boxes[:, 4] <= 180).all()


@pytest.mark.parametrize("threshold", [np.nan, "high", None])
def test_a_threshold_must_be_a_number(two_step_model, unseen_keys, threshold):
    with pytest.raises(SettingError, match="threshold"):
        two_step_model.hypotheses(unseen_keys[0].image, threshold=threshold)


def test_a_model_without_an_estimator_says_how_to_get_one(key_model, unseen_keys):
    with pytest.raises(fh.FiddleheadError, match='propose="estimator"'):
        key_model.hypotheses(unseen_keys[0].image)


def test_a_two_step_model_survives_its_file(two_step_model, unseen_keys, tmp_path):
    two_step_model.save(tmp_path / "paper.model")
    loaded, image = fh.load(tmp_path / "paper.model", threads=1), unseen_keys[0].image
    assert loaded.detect(image, min_score=0) == two_step_model.detect(image, min_score=0)
    assert loaded.hypotheses(image) == two_step_model.hypotheses(image)


def test_the_estimator_can_propose_for_the_default_stages(keys, unseen_keys, assert_finds):
    assert assert_finds(fh.train(keys, propose="estimator"), unseen_keys, 0.9).heading_error < 1


@pytest.mark.parametrize("layout", ["spatial", "orientation", "both", "spread"])
def test_each_layout_compares_what_it_says_and_learns(upright_keys, layout):
    model = fh.train(upright_keys[:3], layout=layout, rotations=False, refine=False, shading=False, ferns=32)
    probes = probes_of(model)
    steps = abs(probes[:, :, 0] - probes[:, :, 1])
    cells = steps[..., :2].max(axis=-1)
    bins = np.minimum(steps[..., 2], PLANES - steps[..., 2]) * model.settings.bins / PLANES
    farthest = {"spatial": (1, 0), "orientation": (0, 1), "both": (1, 1), "spread": (2, 2)}[layout]
    assert (min(cells.max(), 2), min(bins.max(), 2)) == farthest
    assert (cells + bins > 0).all()
    assert fh.evaluate(model, upright_keys[3:]).eer >= 0.8


@pytest.mark.parametrize(
    "settings",
    [
        {"layout": "spatial", "block": 1},
        {"shading": True, "pooling": "integral"},
        {"symmetry": 90, "rotations": False},
    ],
    ids=str,
)
def test_settings_that_contradict_each_other_are_both_named(keys, settings):
    with pytest.raises(SettingError) as refusal:
        fh.train(keys, **settings)
    assert all(name in str(refusal.value) for name in settings)
