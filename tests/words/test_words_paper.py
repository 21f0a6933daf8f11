import itertools
from typing import get_args

import numpy as np
import pytest
from PIL import Image

import fiddlehead as fh
from fiddlehead.cli import main
from fiddlehead.words import WordsModel, WordsSettings
from fiddlehead.words.cache import Cache
from fiddlehead.words.keypoints import Describer
from fiddlehead.words.matchers import Matcher
from fiddlehead.words.published import TESTS
from fiddlehead.words.settings import Descriptor, Detector
from fiddlehead.words.windows import sliding_windows

pytestmark = pytest.mark.usefixtures("paper_extra")

BOTH = ("dotted", "tiled")


@pytest.mark.parametrize("shape", [(480, 640), (640, 480), (101, 333)])
def test_there_are_482_windows_inside_the_image(shape):
    windows = sliding_windows(WordsSettings(), shape)
    assert len(windows) == 482
    assert windows[-1].tolist() == windows.min(axis=0)[:2].tolist() + windows.max(axis=0)[2:].tolist()
    assert windows[-1].tolist() == [0, 0, *shape[::-1]]


@pytest.mark.parametrize(
    ("detector", "descriptor"), list(itertools.product(get_args(Detector)[1:], get_args(Descriptor)))
)
def test_every_detector_pairs_with_every_descriptor(street, detector, descriptor):
    describe = Describer(WordsSettings(detector=detector, descriptor=descriptor), Cache())
    image = street(0, BOTH, size=(320, 280)).image
    found = describe(image)
    assert len(found.points) == len(found.descriptors) > 0
    assert ((found.points >= 0) & (found.points <= (320, 280))).all()
    assert len(np.unique(found.descriptors, axis=0)) > len(found.points) / 2
    for small in (image[:1, :1], image[100:116, 50:66], image[100:117], image[:, 60:90]):
        assert describe(small).descriptors.shape[1] == found.descriptors.shape[1]


@pytest.mark.parametrize("descriptor", ["sift", "surf", "orb"])
def test_matchers_find_the_nearest_word_exactly_or_mostly(street, descriptor):
    settings = {"detector": "fast", "descriptor": descriptor}
    descriptors = Describer(WordsSettings(**settings), Cache())(street(0, BOTH).image).descriptors[:400]
    binary = descriptor == "orb"
    centres = fh.words.kmeans(descriptors, 60, metric="hamming" if binary else "l2")
    distances = (
        np.unpackbits(descriptors[:, None] ^ centres, axis=2) if binary else (descriptors[:, None] - centres) ** 2
    ).sum(axis=2)
    for matcher, least in (("brute", 1), ("flann", 0.7)):
        words = Matcher(centres, WordsSettings(**settings, matcher=matcher))(descriptors)
        assert np.isclose(distances[np.arange(len(words)), words], distances.min(axis=1), atol=1e-5).mean() >= least


def test_each_preprocessing_step_does_its_job():
    noisy = np.random.default_rng(0).normal(100, 4, (64, 64)).astype(np.uint8)

    def processed(**settings):
        return Describer(WordsSettings(detector="surf", descriptor="surf", **settings), Cache()).preprocess(noisy)

    assert np.array_equal(processed(), noisy)
    assert processed(bilateral_diameter=8).std() < noisy.std() / 2
    assert processed(clahe_clip=2).std() > noisy.std() * 2
    assert np.array_equal(processed(gain=2, offset=-50), 2 * noisy - 50)
    assert processed(max_side=32).shape == (32, 32)


@pytest.mark.parametrize(
    "settings",
    [
        {"preset": "paper"},
        {"preset": "paper", "samples": "windows", "histogram": "roots"},
        {"detector": "orb", "descriptor": "orb", "matcher": "flann", "classifier": "svm"},
        {"detector": "surf", "descriptor": "surf", "classifier": "tree", "max_side": 200},
        {"classifier": "network"},
    ],
    ids=str,
)
def test_windows_vote_for_the_objects_of_their_class(streets, street, settings):
    model = fh.train(streets, method="words", words=40, **settings)
    sample = street(100, BOTH)
    for number, name in enumerate(BOTH, 1):
        votes = model.segment(sample.image, name)
        assert votes[sample.mask == number].mean() > votes[sample.mask != number].mean() + 0.15


def test_the_threshold_follows_the_windows_and_the_peak(paper_model, street):
    def area(**changes):
        settings = WordsSettings.resolve({**vars(paper_model.settings), **changes})
        parts = {"white": None, "parameters": {}, "arrays": paper_model.arrays}
        model = WordsModel(classes=list(paper_model.class_info.values()), settings=settings, **parts)
        return (model.segment(street(100, BOTH).image) >= model.mask_threshold).sum()

    assert area(vote_share=0.01) > area() > area(peak_share=0.95) > area(vote_share=0.5) == 0


def test_the_command_prints_both_figures_and_resumes(street, tmp_path, capsys, monkeypatch):
    for split, seeds in (("train", range(5)), ("test", range(5, 7))):
        (tmp_path / "cars" / split).mkdir(parents=True)
        for seed in seeds:
            sample = street(seed, size=(480, 360), boxes=[(200 + 10 * seed, 180, 330, 260, 0)])
            Image.fromarray(sample.image).save(tmp_path / "cars" / split / f"{seed}.image.png")
            Image.fromarray(np.uint8(sample.mask[..., None] * [255, 0, 0])).save(
                tmp_path / "cars" / split / f"{seed}.mask.0.png"
            )
    command = ["paper", "words", str(tmp_path / "cars"), "--cache", str(tmp_path / "cache"), "--tests"]
    assert main([*command, "17", "24"]) == 0
    first = capsys.readouterr().out
    assert len(TESTS) == 30
    assert all(text in first for text in ("(0.666)", "(0.648)", "(3098.9)", '"nothing"'))
    monkeypatch.setattr(WordsModel, "train", None)
    assert main([*command, "24", "17"]) == 0
    assert capsys.readouterr().out == first
    assert main([*command, "31"]) == 1


def test_the_preset_meets_its_floor_on_graz(data_folder):
    train, test = (fh.load_dataset(data_folder / "graz02-cars", split) for split in ("train", "test"))
    pixels = fh.evaluate(fh.train(train, method="words", preset="paper", holdout=0), test).pixels
    assert pixels.eer >= 0.35


def test_a_short_training_of_the_default_meets_its_floors_on_graz(data_folder):
    train, test = (fh.load_dataset(data_folder / "graz02-cars", split) for split in ("train", "test"))
    pixels = fh.evaluate(fh.train(train[::2], method="words", steps=400), test[::3]).pixels
    assert pixels.eer >= 0.75
    assert pixels.accuracy >= 0.93
