"""`fiddlehead inspect`."""

from pathlib import Path
from typing import Any

from PIL import Image

from fiddlehead import api, model_file
from fiddlehead.cli.console import say
from fiddlehead.cli.outputs import check_is_no_input
from fiddlehead.cli.reading import Format, Images, Split
from fiddlehead.config import spelt
from fiddlehead.datasets import load_dataset
from fiddlehead.errors import FiddleheadError
from fiddlehead.files import check_writable
from fiddlehead.model import Model
from fiddlehead.report.drawing import picture_format, save_picture
from fiddlehead.report.sheets import Ferned, contact_sheet, fern_sheet
from fiddlehead.tables import Table


def _described(model: Model[Any]) -> str:
    settings = [[name, spelt(value)] for name, value in vars(model.settings).items()]
    return f"{model}\n\n{Table(['setting', 'value'], settings, left=2)}"


def _ferns_of(model: Model[Any]) -> Image.Image:
    if not isinstance(model, Ferned):
        raise FiddleheadError(f"a {model.method} model has no ferns to draw; `detect --draw` shows how it votes")
    return fern_sheet(model)


def inspect(
    path: Path, /, *, draw: Path | None = None, split: Split = None, format: Format = None, images: Images = None
) -> None:
    """Say what a model knows, or what a dataset holds.

    Example: `fiddlehead inspect planes/train --draw crops.png`

    Parameters
    ----------
    path
        A model file, or a folder or file of labels.
    draw
        Save a picture: where a model's ferns look, or a dataset's objects turned upright by their labels.
    """
    if draw:
        picture_format(draw)
        check_writable(draw)
    if model_file.is_meant(path):
        model = api.load(path)
        text = _described(model)
        picture = draw and _ferns_of(model)
    else:
        data = load_dataset(path, split, format=format, images=images)
        text = repr(data)
        if draw:
            check_is_no_input(draw, (sample.path for sample in data))
        picture = draw and contact_sheet(data)
    if draw and picture:
        save_picture(picture, draw)
        say(f"Saved {draw}")
    print(text)
