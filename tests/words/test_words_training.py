import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

import fiddlehead as fh
from fiddlehead import _core, scenes
from fiddlehead.errors import DatasetError, MissingExtraError, SettingError
from fiddlehead.words import context
from fiddlehead.words.lessons import IGNORED, owners_of

QUICK = {"method": "words", "words": 16, "steps": 6}


def test_the_default_needs_no_extra_and_gives_one_model_on_any_threads(streets):
    script = (
        "import pickle, sys; sys.modules.update(cv2=None, sklearn=None); import fiddlehead as fh\n"
        "samples = [fh.Sample(image, objects, mask=mask) for image, objects, mask in pickle.load(sys.stdin.buffer)]\n"
        f"sys.stdout.buffer.write(fh.train(samples, **{QUICK}).to_bytes())"
    )
    data = pickle.dumps([(one.image, one.objects, one.mask) for one in streets])
    for threads in "13":
        environment = os.environ | {"RAYON_NUM_THREADS": threads}
        child = subprocess.run([sys.executable, "-c", script], input=data, env=environment, stdout=subprocess.PIPE)
        assert child.stdout == fh.train(streets, **QUICK).to_bytes()


def test_turned_boxes_alone_teach_turned_boxes():
    samples = [scenes.scene(seed, size=(256, 256), count=2, sizes=(64, 72)) for seed in range(16)]
    model = fh.train(samples[:12], method="words", words=32, steps=250)
    result = fh.evaluate(model, samples[12:])
    assert model.class_info["key"].oriented
    assert result.ap > 0.7
    assert result.heading_error < 10


def test_a_dataset_larger_than_memory_is_learned_in_parts(streets, street, monkeypatch):
    monkeypatch.setattr(context, "PIXELS_IN_MEMORY", 4 * 256 * 192)
    sample = street(100, ("dotted", "tiled"))
    mask = fh.train(streets, **QUICK | {"steps": 90}).segment(sample.image) >= 0.5
    assert (mask == (sample.mask > 0)).mean() > 0.93


def test_owners_come_from_boxes_and_leave_out_what_is_ignored():
    objects = fh.Detections(boxes=[(3, 2, 4, 2, 0), (7, 1, 2, 2, 0)], difficult=[False, True])
    ignore = np.zeros((4, 8), bool)
    ignore[3] = True
    expected = np.zeros((4, 8))
    expected[1:3, 1:5], expected[:2, 6:], expected[3] = 1, IGNORED, IGNORED
    assert np.array_equal(owners_of(fh.Sample(np.zeros((4, 8), np.uint8), objects, ignore=ignore), (4, 8)), expected)


def test_an_exception_from_the_progress_callback_stops_training(streets):
    def interrupt(stage, fraction):
        if stage == "votes and context":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fh.train(streets, **QUICK | {"steps": 1_000_000}, on_progress=interrupt)


def test_a_mask_of_the_wrong_size_is_named(streets):
    with pytest.raises(DatasetError, match="mask"):
        fh.train([fh.Sample(streets[0].image, streets[0].objects, mask=streets[0].mask[:-1])], **QUICK)


def test_fewer_descriptors_than_words_is_named(streets, paper_extra):
    with pytest.raises(DatasetError, match=r"'star' gives \d+ descriptors on the objects.*fewer than the 9000 words"):
        fh.train(streets, method="words", preset="paper", words=9000)


def test_too_few_samples_for_a_classifier_is_named(streets, paper_extra):
    with pytest.raises(DatasetError, match="'dotted' has 1 samples"):
        fh.train(streets[:1], method="words", preset="paper", words=5)


@pytest.mark.parametrize("module", ["cv2", "sklearn"])
def test_a_missing_extra_gives_the_command_that_installs_it(streets, monkeypatch, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(MissingExtraError, match=r'pip install "\.\[paper\]"'):
        fh.train(streets, method="words", preset="paper")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"descriptor": "orb"}, "'dense' has only descriptor 'sift'"),
        ({"detector": "orb", "classifier": "context"}, "'context' needs detector 'dense', not 'orb'"),
        ({"matcher": "flann"}, "matcher has no effect"),
        ({"preset": "paper", "steps": 5}, "steps has no effect"),
        ({"preset": "paper", "window_start": 0.02}, "windows, and the limit"),
    ],
)
def test_settings_that_cannot_work_are_refused_by_name(streets, settings, message):
    with pytest.raises(SettingError, match=message):
        fh.train(streets, method="words", **settings)


@pytest.fixture(params=[QUICK, {"method": "words", "preset": "paper", "words": 20}], ids=["default", "paper"])
def settings(request):
    if "preset" in request.param:
        request.getfixturevalue("paper_extra")
    return request.param


def test_the_cache_saves_work_and_survives_damage(streets, settings, tmp_path, monkeypatch):
    def train():
        return fh.train(streets[:5], **settings, cache=tmp_path).to_bytes()

    expected = fh.train(streets[:5], **settings).to_bytes()
    assert train() == expected
    entries = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.npz")}
    with monkeypatch.context() as patch:
        patch.setattr(_core, "kmeans_l2", None)
        assert train() == expected
    assert entries == {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.npz")}
    for number, path in enumerate(entries):
        content = path.read_bytes()
        path.write_bytes([b"", content[:200], content[:150] + b"?" + content[151:]][number % 3])
    assert train() == expected


def test_a_changed_image_mask_or_setting_never_meets_a_stale_entry(streets, settings, tmp_path):
    first, rest = streets[0], streets[1:4]
    changes = [{"seed": 1}, {"words": 17}, {"kmeans_iterations": 1}]
    if "preset" in settings:
        changes += [{"gain": 0.7}, {"descriptor": "brief"}, {"matcher": "brute"}, {"histogram": "roots"}]
    for sample, change in [
        (first, {}),
        (fh.Sample(255 - first.image, first.objects, mask=first.mask), {}),
        (fh.Sample(first.image, first.objects, mask=np.roll(first.mask, 20, 0)), {}),
        *((first, change) for change in changes),
    ]:
        cached, fresh = (fh.train([sample, *rest], **settings | change, cache=c) for c in (str(tmp_path), None))
        assert cached.to_bytes() == fresh.to_bytes()
