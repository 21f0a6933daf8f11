import os
import signal
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import settings
from PIL import Image

import fiddlehead as fh
from fiddlehead.datasets.writing import open_writer
from fiddlehead.scenes import PARTS, scene

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")
# A shell makes a background job ignore Ctrl-C, and the commands that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def data_folder():
    folder = Path(os.environ.get("FIDDLEHEAD_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"the reference images are not at {folder}: set FIDDLEHEAD_DATA")
    return folder


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """A folder of three scenes that `parts_model` has not seen."""
    folder = tmp_path_factory.mktemp("photos")
    for number in range(3):
        pixels = scene(900 + number, size=(480, 360), count=6, parts=("key", "bracket")).image
        Image.fromarray(pixels).save(folder / f"{number}.png", compress_level=1)
    return folder


@pytest.fixture(scope="session")
def clip(photos, tmp_path_factory):
    """`photos` as a lossless video of a frame every two seconds."""
    av = pytest.importorskip("av")
    path = tmp_path_factory.mktemp("video") / "clip.mkv"
    with av.open(path, "w") as container:
        stream = container.add_stream("ffv1", rate=Fraction(1, 2), width=480, height=360, pix_fmt="bgr0")
        for photo in sorted(photos.iterdir()):
            container.mux(stream.encode(av.VideoFrame.from_image(Image.open(photo))))
        container.mux(stream.encode())
    return path


@pytest.fixture(scope="session")
def parts_folder(tmp_path_factory):
    """Drawn scenes of keys and brackets in DOTA text, in the splits train and test."""
    root = tmp_path_factory.mktemp("data") / "parts"
    for split, seeds in {"train": range(8), "test": range(100, 103)}.items():
        images = root / split / "images"
        images.mkdir(parents=True)
        with open_writer("dota", root / split / "labels", classes=list(PARTS)) as writer:
            for seed in seeds:
                sample = scene(seed, size=(400, 300), count=4, parts=list(PARTS))
                Image.fromarray(sample.image).save(images / f"{seed}.jpg", quality=95)
                writer.write(images / f"{seed}.jpg", sample.size, sample.objects)
    return root


@pytest.fixture(scope="session")
def parts_model(parts_folder):
    return fh.train(fh.load_dataset(parts_folder))


@pytest.fixture(scope="session")
def parts_model_file(parts_model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "parts.model"
    parts_model.save(path)
    return path
