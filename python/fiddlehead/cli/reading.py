"""How `train`, `evaluate` and `inspect` read a dataset, and keep their output off it."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from fiddlehead.cli.console import say
from fiddlehead.datasets import Dataset, load_dataset
from fiddlehead.datasets.problems import counted
from fiddlehead.errors import FiddleheadError

LABEL_SUFFIXES = (".txt", ".json", ".xml", ".yaml", ".yml", ".csv", ".jsonl")

Split = Annotated[str | None, Parameter(help="Which split to read, where the folder has several.")]
Format = Annotated[str | None, Parameter(help="The labels' format, where the folder holds more than one.")]
Images = Annotated[Path | None, Parameter(help="The images' folder, where they are not near the labels.")]


def read_dataset(
    path: Path, split: str | None, format: str | None, images: Path | None, purpose: Literal["train", "test"]
) -> Dataset:
    """Loads the dataset, and says what was read and what was assumed."""
    data = load_dataset(path, split, purpose=purpose, format=format, images=images)
    objects = sum(len(sample.objects) for sample in data)
    which = f", split {data.split}" if data.split else ""
    say(f"Read {path} (format {data.format}{which}): {counted(len(data), 'image')}, {counted(objects, 'object')}")
    for note in data.notes:
        say(f"Note: {note}")
    return data


def check_is_no_input(output: Path, inputs: Iterable[Path | None]) -> None:
    """Refuses to write over one of `inputs`, or over what may be a label file in a folder among them."""
    if not output.exists():
        return
    holders = output.resolve().parents if output.suffix.lower() in LABEL_SUFFIXES else ()
    if any(path and path.exists() and (output.samefile(path) or path.resolve() in holders) for path in inputs):
        raise FiddleheadError(f"{output}: is among the inputs, and would be overwritten")
