"""DOTA: a text file for each image, with rows of `x1 y1 x2 y2 x3 y3 x4 y4 class difficult` in pixels."""

import re
from pathlib import Path

from fiddlehead.datasets.documents import Document
from fiddlehead.datasets.page import DIFFICULT, PLAIN, Page
from fiddlehead.datasets.reading import Format, Reading
from fiddlehead.datasets.writer import FolderWriter, Result
from fiddlehead.errors import FiddleheadError

NUMBER = re.compile(r"[-+]?+(?:\d++(?:[.,]\d*+)?|[.,]\d++)(?:[eE][-+]?\d++)?+,?+")
_CORNERS = re.compile(rf"\s*(?:{NUMBER.pattern}\s+){{8}}")
_HEADER = re.compile(r"\s*(?:#|(?:imagesource|gsd|acquisition dates?)\s*:)", re.IGNORECASE)
# The DOTA tools write 2 for an object that the edge of a tile cuts.
_MARKS = {"0": PLAIN, "1": DIFFICULT, "2": DIFFICULT}


def recognises(document: Document) -> bool:
    for _, line in document.root[:5]:
        values = line.split(None, 10)
        if len(values) >= 9 and not NUMBER.fullmatch(values[8]) and _CORNERS.match(line):
            return True
        if len(values) == 10 and _CORNERS.match(line):
            # With a number for a class, only coordinates in pixels tell the row from YOLO's fractions.
            return any(abs(float(value.strip(",").replace(",", "."))) > 3 for value in values[1:8])
        if _HEADER.match(line) and line.lstrip()[0] != "#":
            return True
    return False


def read(document: Document, reading: Reading) -> None:
    if page := reading.page_beside(document):
        reading.each(document, document.root, _read_row, page)


def _read_row(row: tuple[int, str], page: Page) -> None:
    values = row[1].split()
    if not values[0][0].isdigit() and _HEADER.match(row[1]):
        return
    if len(values) < 9:
        raise ValueError(f"{len(values)} values, but a DOTA row has 8 coordinates, a class and perhaps 0 or 1")
    points, words, marks = list(map(float, values[:8])), values[8:], PLAIN
    if len(words) > 1 and words[-1] in _MARKS:
        marks = _MARKS[words.pop()]
    elif len(words) > 1 and NUMBER.fullmatch(words[-1]):
        if float(words[-1]) not in (0, 1):
            raise ValueError(f"the row ends in {words[-1]}, but difficult is 0 or 1")
        marks = DIFFICULT if float(words.pop()) else PLAIN
    if len(words) > 4 and sum(bool(NUMBER.fullmatch(word)) for word in words) > 4:
        raise ValueError(f"{len(values)} values, but a DOTA row has 10: is a line break missing?")
    page.add_corners(" ".join(words), points, marks)


class DotaWriter(FolderWriter):
    suffix = ".txt"

    def check_class(self, name: str) -> None:
        if name != " ".join(name.split()) or not name.isprintable():
            raise FiddleheadError(f"the class name {name!r} cannot be written in DOTA text: choose another format")

    def text(self, result: Result, target: Path) -> str:
        return "".join(
            f"{' '.join(f'{x} {y}' for x, y in corners)} {label} {difficult:d}\n"
            for corners, label, difficult in zip(
                result.corners, result.labels, result.found.difficult.tolist(), strict=True
            )
        )


FORMAT = Format("dota", ".txt", recognises, read)
