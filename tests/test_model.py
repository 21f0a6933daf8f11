import json
import multiprocessing
import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import fiddlehead as fh
from fiddlehead import _core, api, model_file
from fiddlehead.errors import DatasetError, ModelError, SettingError
from fiddlehead.scenes import scene

IMAGE = scene(50, size=(320, 240), count=3).image


def altered(model, change):
    """The model's file with a changed header and a checksum to match."""
    text, arrays = _core.unpack(model.to_bytes())
    header = json.loads(text)
    change(header)
    return _core.pack(json.dumps(header), arrays)


def test_a_loaded_or_unpickled_model_is_the_same(parts_model, parts_model_file):
    found = parts_model.detect(IMAGE)
    assert len(found) == 3
    for copy in (fh.load(parts_model_file, threads=1), pickle.loads(pickle.dumps(parts_model))):
        assert copy.detect(IMAGE) == found
        assert copy.to_bytes() == parts_model.to_bytes()


def test_many_threads_share_a_model(parts_model):
    images = [np.rot90(IMAGE, turns) for turns in range(4)] * 6
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(parts_model.detect, images)) == [parts_model.detect(image) for image in images[:4]] * 6


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("start", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods())))
def test_a_model_that_has_run_works_in_another_process(parts_model, start):
    found = parts_model.detect(IMAGE)
    with multiprocessing.get_context(start).Pool(1) as pool:
        assert pool.apply_async(parts_model.detect, [IMAGE]).get(timeout=120) == found


def test_evaluation_judges_exactly_what_detect_reports(parts_model):
    (image,) = fh.evaluate(parts_model, [fh.Sample(IMAGE)]).images
    assert image.found[image.accepted] == parts_model.detect(IMAGE)


@pytest.mark.parametrize(
    "image", [np.zeros((0, 0)), IMAGE[:0], IMAGE[:, :0], IMAGE[:0, :, 0], Image.new("RGB", (0, 0))]
)
def test_an_image_with_no_pixels_gives_no_detections(parts_model, image):
    assert parts_model.detect(image, min_score=0).boxes.shape == (0, 5)
    assert [len(result.found) for result in fh.detect_all(parts_model, [image])] == [0]
    assert fh.evaluate(parts_model, [fh.Sample(image)]).false_alarms == 0


@pytest.mark.parametrize("method", ["ferns", "words"])
def test_training_names_an_image_with_no_pixels(method):
    with pytest.raises(DatasetError, match=r"sample 1: .* has no pixels"):
        fh.train([scene(0), fh.Sample(IMAGE[:0])], method=method)


def test_detect_checks_class_names(parts_model):
    with pytest.raises(SettingError, match=r"(?s)min_score: .*'keys'.*classes: .*'nut'"):
        parts_model.detect(IMAGE, classes=["nut"], min_score={"keys": 0.5})


def test_a_model_shows_what_it_knows(parts_model):
    assert "ferns, default settings" in repr(parts_model)
    assert ">bracket</td>" in parts_model._repr_html_()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda content: b"", "does not start like one"),
        (lambda content: b"\x89PNG" + content, "does not start like one"),
        (lambda content: content[:100], "damaged"),
        (lambda content: content[:-1], "damaged"),
        (lambda content: content[:-1] + bytes([content[-1] ^ 1]), "checksum"),
        (lambda content: b"\xff\xff\xff\xff" + content[4:], "limit"),
        (lambda content: content.replace(b'\\"version\\":1', b'\\"version\\":9'), "version 9.*upgrade"),
    ],
)
def test_a_spoilt_file_is_named_with_its_fault(parts_model, tmp_path, spoil, message):
    (tmp_path / "spoilt.model").write_bytes(spoil(parts_model.to_bytes()))
    with pytest.raises(ModelError, match=f"spoilt.model: .*{message}"):
        fh.load(tmp_path / "spoilt.model")


def test_missing_and_oversized_files_are_refused(parts_model, tmp_path):
    for path, cause in ((tmp_path / "absent.model", "cannot be read"), (tmp_path, "is a folder")):
        with pytest.raises(ModelError, match=f"{path.name}: {cause}"):
            fh.load(path)
    parts_model.save(tmp_path / "huge.model")
    os.truncate(tmp_path / "huge.model", model_file.MAX_MODEL_BYTES + 1)
    with pytest.raises(ModelError, match="larger than the limit"):
        fh.load(tmp_path / "huge.model")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header: header.update(method="os"), "no method 'os'"),
        (lambda header: header.update(method="words"), "damaged"),
        (lambda header: header.update(white="255"), "white that must be a number"),
        (lambda header: header.update(classes=[]), "missing or repeated"),
        (lambda header: header["classes"].pop(), "damaged"),
        (lambda header: header.pop("settings"), "lacks the field 'settings'"),
        (lambda header: header["settings"].update(seed=-1), "seed"),
        (lambda header: header["classes"][0].update(sizes=[1]), "sizes that must be a list of 2"),
        (lambda header: header["classes"][0].update(min_score=7), "out of range"),
    ],
)
def test_an_altered_header_is_refused(parts_model, change, message):
    with pytest.raises(ModelError, match=message):
        api.from_bytes(altered(parts_model, change))


@given(st.data())
def test_any_value_in_the_header_is_refused_or_harmless(parts_model, data):
    def change(node):
        key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
        if isinstance(node[key], dict | list) and node[key] and data.draw(st.integers(0, 3)):
            change(node[key])
        else:
            node[key] = data.draw(st.sampled_from([None, True, -1, 0, 0.5, 10**12, 1e300, "", "x", [], {}, [[1]]]))

    try:
        found = api.from_bytes(altered(parts_model, change)).detect(IMAGE[:96, :96])
    except fh.FiddleheadError:
        return
    assert np.isfinite(found.boxes).all()


@pytest.mark.parametrize("threads", [0, -1, 1.5, "2"])
def test_threads_must_be_a_count(parts_model_file, threads):
    with pytest.raises(SettingError, match="threads must be"):
        fh.load(parts_model_file, threads=threads)


def test_keywords_override_the_config(tmp_path, parts_model):
    (tmp_path / "settings.toml").write_text('method = "words"\nseed = 3\nrotations = false')
    kind, settings = api.choose(tmp_path / "settings.toml", {"seed": 4})
    assert (kind.method, settings.seed, settings.rotations) == ("words", 4, False)
    assert api.choose(settings, {}) == (kind, settings)
    assert api.choose(parts_model.settings, {"preset": "paper"}) == api.choose({"preset": "paper"}, {})


@pytest.mark.parametrize(
    ("data", "settings", "error", "message"),
    [
        ([], {}, DatasetError, "empty"),
        ([fh.Sample(IMAGE)], {}, DatasetError, "no labelled object"),
        ("parts/train", {}, DatasetError, "load_dataset"),
        ([fh.Sample("absent.png", [9, 9, 9, 9, 0])], {}, DatasetError, "absent.png"),
        ([fh.Sample(IMAGE, [9, 9, 9, 9, 0])], {"symmetry": {"nut": 60}}, SettingError, "no class 'nut'"),
        ([], {"method": "fern"}, SettingError, "did you mean 'ferns'"),
        ([], {"classifier": "svm", "seed": -1}, SettingError, "(?s)setting of method 'words'.*seed"),
        ([], {"config": 3}, SettingError, "config is a TOML file"),
    ],
)
def test_training_refuses_before_it_starts(data, settings, error, message):
    with pytest.raises(error, match=message):
        fh.train(data, **settings)
