import pytest
from PIL import Image

import fiddlehead as fh
from fiddlehead.cli import main
from fiddlehead.datasets.writing import open_writer
from fiddlehead.ferns import FernModel
from fiddlehead.ferns_paper import EXPERIMENTS, comparisons
from fiddlehead.ferns_paper.runs import Outcome, Runs
from fiddlehead.ferns_paper.trials import HELD_OUT, TURNED_BIKES
from fiddlehead.scenes import scene

TINY = {"window": 16, "ferns": 4, "bits": 7, "candidates": 4, "pool": 16, "refine": False, "headings": 8}


@pytest.fixture(scope="module")
def drawn_data(tmp_path_factory):
    """Every set that the experiments read, all of the same few drawn keys."""
    root = tmp_path_factory.mktemp("sets")
    for split, seeds in {"train": range(4), "test": [10], "test-scale": [11], "test-rotated": [12, 13]}.items():
        images = root / "motorbikes" / split / "images"
        images.mkdir(parents=True)
        with open_writer("dota", images.with_name("labels"), classes=["key"]) as writer:
            for seed in seeds:
                sample = scene(seed, size=(200, 160), count=1, sizes=(60, 70))
                Image.fromarray(sample.image).save(images / f"{seed}.png")
                writer.write(images / f"{seed}.png", sample.size, sample.objects)
    for name in ("uiuc-cars", "planes", "tubes", "screws"):
        (root / name).symlink_to("motorbikes")
    (root / "tiny.toml").write_text("\n".join(f"{name} = {str(value).lower()}" for name, value in TINY.items()))
    return root


@pytest.fixture(scope="module")
def tiny_model(drawn_data):
    return Runs(drawn_data, TINY).model(TURNED_BIKES)


@pytest.fixture
def trained(tiny_model, monkeypatch):
    """The trainings that are asked for. To save time, one model answers them all."""
    asked = []

    def train(samples, settings, on_progress):
        asked.append((samples[0].path, repr(settings)))
        return tiny_model

    monkeypatch.setattr(FernModel, "train", train)
    return asked


def test_the_command_writes_every_result_and_trains_each_model_once(drawn_data, trained, tmp_path, capsys):
    pytest.importorskip("matplotlib")
    command = ["paper", "ferns", str(drawn_data), "-o", str(tmp_path), "--config", str(drawn_data / "tiny.toml")]
    assert main(command) == 0
    printed = capsys.readouterr().out
    texts = {path.stem: path.read_text(encoding="utf-8") for path in tmp_path.glob("*.txt")}
    assert texts.keys() == EXPERIMENTS.keys()
    assert all(text in printed for text in texts.values())
    assert {path.stem for path in tmp_path.glob("*.png")} == {name for name in EXPERIMENTS if "figure" in name}
    assert all(text in texts["table1"] for text in ("0.982", "0.985", "0.893", "95 of TUD's 115"))
    assert all("stand-in" in texts[name] for name in ("figure3", "figure5c", "figure7", "figure8"))
    assert all(shape in texts["figure5b"] for shape in ("28 × 1", "9 × 3", "5 × 5", "4 × 7"))
    assert len(trained) == len(set(trained)) == 18

    assert main([*command, "--experiments", "figure7"]) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert main([*command, "--experiments", "figure6"]) == 1
    assert "figure6" in capsys.readouterr().err
    assert len(trained) == 18


def test_the_estimator_threshold_changes_without_training_again(drawn_data, trained):
    runs = Runs(drawn_data, TINY)
    assert runs.outcome(TURNED_BIKES, estimator_threshold=0.0).evaluation.curves.thresholds.size
    assert not runs.outcome(TURNED_BIKES, estimator_threshold=99.0).evaluation.curves.thresholds.size
    assert len(trained) == 1


def test_held_out_images_are_not_trained_on(drawn_data):
    runs = Runs(drawn_data, {})
    train, test = ({one.path for one in side(HELD_OUT[0])} for side in (runs.training_set, runs.test_set))
    assert len(train) + len(test) == len(train | test) == 4


def test_a_match_beyond_the_allowed_error_is_a_false_alarm():
    boxes = [[50, 50, 40, 40, 0], [150, 50, 40, 40, 350]]
    sample = fh.Sample(scene(0, size=(200, 100), count=0).image, fh.Detections(boxes=boxes, labels="key"))
    turned = [[50, 50, 40, 40, 3], [150, 50, 40, 40, 2], [100, 50, 40, 40, 0]]
    evaluation = fh.evaluate([fh.Detections(boxes=turned, scores=[0.9, 0.8, 0.7], labels="key")], [sample])
    assert [comparisons.curves_within(evaluation, degrees).eer for degrees in (2, 5, 15)] == [0, 0.5, 1]
    assert Outcome(evaluation, 0).at_eer(0).scores.tolist() == [0.9, 0.8]
