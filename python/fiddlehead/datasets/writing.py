"""Opens the writer of a format by its name."""

import os
from collections.abc import Sequence
from importlib import import_module
from pathlib import PurePath

from fiddlehead.datasets.writer import Destination, Writer
from fiddlehead.errors import SettingError

_WRITERS = {
    "dota": "dota.DotaWriter",
    "yolo-obb": "yolo.YoloWriter",
    "coco": "coco.CocoWriter",
    "cvat": "cvat.CvatWriter",
    "labelme": "labelme.LabelMeWriter",
    "csv": "csv_table.CsvWriter",
    "jsonl": "json_lines.JsonLinesWriter",
}
FORMATS = tuple(_WRITERS)


def format_for(path: str | os.PathLike[str]) -> str | None:
    """The format that a file's suffix suggests."""
    by_suffix = {".json": "coco", ".xml": "cvat", ".csv": "csv", ".jsonl": "jsonl"}
    return by_suffix.get(PurePath(path).suffix.lower())


def open_writer(format: str, out: Destination, *, classes: Sequence[str], overwrite: bool = False) -> Writer:
    """`out` is a folder for the formats with a file for each image, and otherwise a file or an open text stream."""
    if format not in _WRITERS:
        raise SettingError(f"the format {format!r} cannot be written: choose from {', '.join(FORMATS)}")
    module, name = _WRITERS[format].split(".")
    writer: Writer = getattr(import_module(f"fiddlehead.datasets.formats.{module}"), name)(out, classes, overwrite)
    return writer
