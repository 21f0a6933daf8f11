"""The UIUC car database: crops to train on, and lists of `n: (row,column[,width]) …` for the test images."""

import re
from pathlib import Path

from fiddlehead.datasets.documents import Document, TextDocument
from fiddlehead.datasets.formats import crops
from fiddlehead.datasets.reading import Reading
from fiddlehead.files import list_files

FOLDERS = {"train": "TrainImages", "test": "TestImages", "test-scale": "TestImages_Scale"}
TRUTHS = {"test": "trueLocations.txt", "test-scale": "trueLocations_Scale.txt"}
CLASS = "car"
WIDTH, ASPECT = 100, 0.4
_PLACE = re.compile(r"\(([^()]*)\)")


def splits_in(root: Path) -> list[str]:
    return [
        split
        for split, folder in FOLDERS.items()
        if (root / folder).is_dir() and (split not in TRUTHS or (root / TRUTHS[split]).is_file())
    ]


def locate(path: Path) -> tuple[Path, str | None] | None:
    """The database that `path` is or is in, and the split that it points to."""
    implied = next((split for split in FOLDERS if path.name in (FOLDERS[split], TRUTHS.get(split))), None)
    root = path.parent if implied else path
    known = any((root / name).is_file() for name in (*TRUTHS.values(), f"{FOLDERS['train']}/pos-0.pgm"))
    return (root, implied) if known and splits_in(root) else None


def read(root: Path, split: str, reading: Reading) -> None:
    folder = reading.layout.image_folder = str(root / FOLDERS[split])
    if split == "train":
        crops.read(list_files(folder), reading, CLASS)
    else:
        reading.read(TextDocument(str(root / TRUTHS[split])), _read_truth)


def _read_truth(document: Document, reading: Reading) -> None:
    if not document.root:
        raise ValueError("the file is empty")
    reading.each(document, document.root, _read_row, document, reading)


def _read_row(row: tuple[int, str], document: Document, reading: Reading) -> None:
    number, colon, places = row[1].partition(":")
    cars = [list(map(float, place.split(","))) for place in _PLACE.findall(places)]
    if not colon or _PLACE.sub("", places).strip() or any(len(car) not in (2, 3) for car in cars):
        raise ValueError("a row is an image's number, a colon, and (row,column) or (row,column,width) for each car")
    if page := reading.page_named(document, row, [f"test-{int(number)}.pgm"]):
        for top, left, width, *_ in ([*car, WIDTH] for car in cars):
            page.add_bounds(CLASS, (left, top, left + width, top + ASPECT * width))
