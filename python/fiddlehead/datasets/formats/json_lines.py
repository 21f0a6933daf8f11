"""Our JSON lines: a line for each image, with everything that is known of its detections."""

import json
import os
from typing import Any

from fiddlehead.datasets.documents import Document, parse_json
from fiddlehead.datasets.page import Page, check_finite, marks
from fiddlehead.datasets.reading import Format, Reading
from fiddlehead.datasets.regions import Polygons
from fiddlehead.datasets.writer import DECIMALS, FileWriter, Result
from fiddlehead.detections import FLAGS


def recognises(document: Document) -> bool:
    return any('"objects"' in line and '"image"' in line for _, line in document.root[:5])


def read(document: Document, reading: Reading) -> None:
    reading.each(document, document.root, _read_line, document, reading)


def _read_line(row: tuple[int, str], document: Document, reading: Reading) -> None:
    record = parse_json(row[1], document.path, row[0])
    size = record.get("width"), record.get("height")
    if page := reading.page_named(document, row, [as_given(record["image"])], size):
        reading.each(document, [(row[0], item) for item in record["objects"]], _read_object, page)


def as_given(image: str) -> str:
    """Our own results name an image as the command was given it, which may be from the working folder."""
    return image if image.startswith(("/", "\\")) or not os.path.isfile(image) else os.path.abspath(image)


def _read_object(row: tuple[int, dict[str, Any]], page: Page) -> None:
    item = row[1]
    flags = marks(item.get("score"), *map(item.get, FLAGS))
    region = None
    if contour := item.get("contour"):
        region = Polygons([[float(value) for x, y in contour for value in (x, y)]])
        check_finite(region.outlines[0])
    page.add_box(item["label"], list(map(float, item["box"])), flags, region)


class JsonLinesWriter(FileWriter):
    def entry(self, result: Result) -> str:
        objects = [
            {"label": label, "score": score, "box": box, "corners": corners, **flags}
            for label, score, box, corners, flags in zip(
                result.labels, result.scores, result.boxes, result.corners, result.flags, strict=True
            )
        ]
        for item, contour in zip(objects, result.found.contours or (), strict=False):
            item["contour"] = contour.round(DECIMALS).tolist()
        frame = {} if result.frame is None else {"frame": result.frame}
        size = {"width": result.width, "height": result.height}
        return json.dumps({"image": result.image, **frame, **size, "objects": objects}) + "\n"


FORMAT = Format("jsonl", ".jsonl", recognises, read)
