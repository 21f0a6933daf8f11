"""LabelMe and X-AnyLabeling: a JSON file for each image, with shapes in pixels.

A turned box is read from its four points. X-AnyLabeling's `direction` repeats them, in radians or, from some programs,
in degrees, so it is not used. We write polygons, which every version of both tools opens.
"""

import base64
import io
import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from fiddlehead.datasets.documents import Document
from fiddlehead.datasets.page import Page, marks
from fiddlehead.datasets.reading import Format, Reading
from fiddlehead.datasets.regions import Polygons, Runs
from fiddlehead.datasets.writer import FolderWriter, Result
from fiddlehead.images import image_size, read_values

# LabelMe's name for what is neither object nor background.
_IGNORE = "__ignore__"


def recognises(document: Document) -> bool:
    return isinstance(document.root, dict) and "shapes" in document.root


def _embedded(text: str, name: str) -> io.BytesIO:
    file = io.BytesIO(base64.b64decode(text))
    file.name = name
    return file


def read(document: Document, reading: Reading) -> None:
    root, layout = document.root, reading.layout
    names = [root["imagePath"]] if root.get("imagePath") else []
    size = root.get("imageWidth"), root.get("imageHeight")
    page: Page | None
    if root.get("imageData") and not (
        layout.namesake(document.path, names) or any(layout.named(name, document.path) for name in names)
    ):
        page = reading.page_of(_embedded(root["imageData"], f"the image in {document.path}"), document, size)
    else:
        page = reading.page_beside(document, names, size)
    if page:
        reading.each(document, root["shapes"], _read_shape, page, reading, {})


def _read_shape(shape: dict[str, Any], page: Page, reading: Reading, groups: dict[Any, int]) -> None:
    kind, name = shape.get("shape_type") or "polygon", shape["label"]
    given = shape.get("flags") or {}
    difficult = name == _IGNORE or shape.get("difficult") or given.get("difficult")
    flags = marks(shape.get("score"), given.get("mirrored"), given.get("truncated"), difficult)
    points = [float(value) for x, y in shape["points"] for value in (x, y)]
    if kind in ("rotation", "oriented_rectangle"):
        page.add_corners(name, points, flags)
    elif kind == "rectangle":
        if len(points) not in (4, 8) or not math.isfinite(sum(points)):
            raise ValueError("a rectangle has 2 or 4 points, all finite")
        page.add_bounds(name, Polygons([points]).bounds, flags)
    elif kind in ("polygon", "quadrilateral"):
        page.add_polygons(name, [points], flags)
        # The pieces of an object that something hides the middle of share a group.
        if shape.get("group_id") is not None and name != _IGNORE:
            page.join_last(groups.setdefault((name, shape["group_id"]), len(page.names) - 1))
    elif kind == "circle":
        diameter = 2 * math.dist(points[:2], points[2:])
        page.add_ellipse(name, (*points[:2], diameter, diameter, 0.0), flags)
    elif kind == "mask":
        file = _embedded(shape["mask"], "the mask")
        page.check_mask_size(*image_size(file))
        bitmap = read_values(file)
        bitmap = np.asarray(bitmap.any(axis=2)) if bitmap.ndim == 3 else bitmap
        page.add_region(name, Runs.of_bitmap(bitmap, int(points[0]), int(points[1])), flags)
    else:
        reading.skipped[str(kind)[:40]] += 1
        return
    if name == _IGNORE:
        page.ignore_last(keep_object=False)


class LabelMeWriter(FolderWriter):
    suffix = ".json"

    def text(self, result: Result, target: Path) -> str:
        shapes = [
            {
                "label": label,
                "score": score,
                "points": corners,
                "group_id": None,
                "description": "",
                "shape_type": "polygon",
                "flags": {name: True for name, on in flags.items() if on},
            }
            for label, score, corners, flags in zip(
                result.labels, result.scores, result.corners, result.flags, strict=True
            )
        ]
        image = {"imagePath": result.path_from(target.parent), "imageData": None}
        size = {"imageHeight": result.height, "imageWidth": result.width}
        return json.dumps({"version": "5.0.1", "flags": {}, "shapes": shapes, **image, **size}) + "\n"


FORMAT = Format("labelme", ".json", recognises, read)
