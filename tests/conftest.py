import os
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import settings
from PIL import Image

from fiddlehead.scenes import scene

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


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
