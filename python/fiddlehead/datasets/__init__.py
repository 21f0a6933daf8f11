"""Labelled images, read from and written to the formats of labelling tools."""

import gc
import os
from pathlib import Path

from fiddlehead.datasets.dataset import Dataset
from fiddlehead.datasets.sample import Sample, check_images, white_level
from fiddlehead.datasets.splits import Purpose
from fiddlehead.errors import DatasetError

__all__ = ["Dataset", "Sample", "check_images", "load_dataset", "white_level"]


def load_dataset(
    path: str | os.PathLike[str],
    split: str | None = None,
    *,
    purpose: Purpose = "train",
    format: str | None = None,
    images: str | os.PathLike[str] | None = None,
) -> Dataset:
    """Reads a folder of labelled images, or one label file. The format is recognised from the files.

    Where there are splits and none is named, `purpose` picks one. `format` chooses between two sets of labels in one
    folder, and `images` is the folder of images where they are not near their labels. One `DatasetError` lists
    everything that is wrong.
    """
    from fiddlehead.datasets.load import load  # detecting needs none of the readers, and starts sooner without them

    if not isinstance(path, str | os.PathLike):
        raise DatasetError(f"a dataset is loaded from a path, not from a value of type {type(path).__name__}")
    # Labels are many small objects with no cycles among them. Searching them for cycles would double the time.
    collecting = gc.isenabled()
    gc.disable()
    try:
        return load(Path(path), split, purpose, format, None if images is None else Path(images))
    finally:
        if collecting:
            gc.enable()
