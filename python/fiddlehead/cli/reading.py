"""How `train`, `evaluate` and `inspect` read a dataset."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from fiddlehead.cli.console import say
from fiddlehead.datasets import Dataset, load_dataset
from fiddlehead.datasets.splits import Purpose
from fiddlehead.phrases import counted

Split = Annotated[str | None, Parameter(help="Which split to read, where the folder has several.")]
Format = Annotated[str | None, Parameter(help="The labels' format, where the folder holds more than one.")]
Images = Annotated[Path | None, Parameter(help="The images' folder, where they are not near the labels.")]


def read_dataset(path: Path, split: str | None, format: str | None, images: Path | None, purpose: Purpose) -> Dataset:
    """Loads the dataset, and says what was read and what was assumed."""
    data = load_dataset(path, split, purpose=purpose, format=format, images=images)
    objects = sum(len(sample.objects) for sample in data)
    which = f", split {data.split}" if data.split else ""
    say(f"Read {path} (format {data.format}{which}): {counted(len(data), 'image')}, {counted(objects, 'object')}")
    for note in data.notes:
        say(f"Note: {note}")
    return data
