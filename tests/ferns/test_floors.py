"""The least accuracy that the default settings must reach on the reference images."""

import fiddlehead as fh


def test_planes(data_folder):
    model = fh.train(fh.load_dataset(data_folder / "planes", "train"))
    result = fh.evaluate(model, fh.load_dataset(data_folder / "planes", "test"))
    assert result.eer >= 0.99
    assert result.heading_error <= 2.5
    assert min(result.precision, result.recall) >= 0.95


def test_screws(data_folder):
    model = fh.train(fh.load_dataset(data_folder / "screws", "train"))
    result = fh.evaluate(model, fh.load_dataset(data_folder / "screws", "test"))
    assert result.eer_any_class >= 0.96
    assert result.ap >= 0.92
    assert min(result.precision, result.recall) >= result.eer - 0.07


def test_upright_cars(data_folder):
    model = fh.train(fh.load_dataset(data_folder / "uiuc-cars", "train"), rotations=False)
    single, multi = (fh.load_dataset(data_folder / "uiuc-cars", split) for split in ("test", "test-scale"))
    assert fh.evaluate(model, single).eer >= 0.98
    # Another processor rounds training differently, and one car more or less is 0.007.
    assert fh.evaluate(model, multi).eer >= 0.97
