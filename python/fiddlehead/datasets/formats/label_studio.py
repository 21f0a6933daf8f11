"""Label Studio's JSON and JSON-MIN: a list of tasks, with shapes in percent of the image's width and height.

A rectangle's `x, y` is its own top-left corner, about which `rotation` turns it, in degrees, clockwise. An ellipse's is
its centre.
"""

import cmath
import math
import re
from typing import Any
from urllib.parse import unquote

import numpy as np

from fiddlehead.datasets.documents import Document
from fiddlehead.datasets.layout import is_image
from fiddlehead.datasets.page import Page
from fiddlehead.datasets.reading import Format, Reading
from fiddlehead.datasets.regions import Runs

_UPLOAD_PREFIX = re.compile(r"(^|/)[0-9a-f]{8}-(?=[^/]+$)")
_LABEL_KEYS = ("rectanglelabels", "polygonlabels", "ellipselabels", "brushlabels", "labels")


def recognises(document: Document) -> bool:
    tasks = document.root if isinstance(document.root, list) else [document.root]
    return any(
        isinstance(task, dict) and (("data" in task and "annotations" in task) or "annotation_id" in task)
        for task in tasks[:100]
    )


def read(document: Document, reading: Reading) -> None:
    tasks = document.root if isinstance(document.root, list) else [document.root]
    reading.each(document, tasks, _read_task, document, reading)


def _names(data: dict[str, Any]) -> list[str]:
    """What the image may be called on disk. The task has its address on the server."""
    addresses = [value for value in data.values() if isinstance(value, str)]
    paths = [unquote(address.partition("?d=")[2] or address.partition("?")[0]) for address in addresses]
    path = next(filter(is_image, paths), None) or data["image"]
    return [path, _UPLOAD_PREFIX.sub(r"\1", path)]


def _read_task(task: dict[str, Any], document: Document, reading: Reading) -> None:
    if "data" in task:
        done = [one for one in task.get("annotations", ()) if not one.get("was_cancelled")]
        if not done:
            return
        if len(done) > 1:
            reading.note("some tasks have several annotations: the ground truth was read, or else the last")
        results = max(reversed(done), key=lambda one: bool(one.get("ground_truth")))["result"]
    else:
        lists = (value for value in task.values() if isinstance(value, list))
        results = [result for values in lists for result in values if isinstance(result, dict)]
    # A shape and its labels may be two results with one id.
    shapes: dict[Any, tuple[dict[str, Any], dict[str, Any]]] = {}
    for result in results:
        if "original_width" in result:
            shapes.setdefault(result.get("id", id(result)), (result, {}))[1].update(result.get("value", result))
    values = {id(result): value for result, value in shapes.values()}
    results = [result for result, _ in shapes.values()]
    size = (results[0]["original_width"], results[0]["original_height"]) if results else ()
    if page := reading.page_named(document, task, _names(task.get("data", task)), size):
        reading.each(document, results, lambda result: _read_shape(values[id(result)], page, reading))


def _read_shape(value: dict[str, Any], page: Page, reading: Reading) -> None:
    name = next((value[key][0] for key in _LABEL_KEYS if value.get(key)), "object")
    across, down = (page.width / 100, page.height / 100) if page.header else (1, 1)
    angle = float(value.get("rotation") or 0)
    if "rle" in value:
        if page.header:
            page.add_region(name, _brush(value["rle"], page.width, page.height))
    elif "points" in value:
        page.add_polygons(name, [[v for x, y in value["points"] for v in (float(x) * across, float(y) * down)]])
    elif "radiusX" in value:
        centre = float(value["x"]) * across, float(value["y"]) * down
        page.add_ellipse(
            name, (*centre, 2 * float(value["radiusX"]) * across, 2 * float(value["radiusY"]) * down, angle)
        )
    elif "height" in value or "rectanglelabels" in value:
        width, height = float(value["width"]) * across, float(value["height"]) * down
        corner = complex(float(value["x"]) * across, float(value["y"]) * down)
        middle = corner + complex(width, height) / 2 * cmath.rect(1, math.radians(angle))
        page.add_box(name, (middle.real, middle.imag, width, height, angle))
    else:
        reading.skipped["keypoint" if "x" in value else "other"] += 1


def _brush(code: list[int], width: int, height: int) -> Runs:
    """Decodes a stream of bits that holds the RGBA values of a painted layer, in repeated and literal stretches."""
    bits = (np.unpackbits(np.frombuffer(bytes(iter(code)), np.uint8)) + ord("0")).tobytes()
    position = 0

    def take(count: int) -> int:
        nonlocal position
        position += count
        if position > len(bits):
            raise ValueError("the brush's rle ends too soon")
        return int(bits[position - count : position], 2)

    total, value_bits = take(32), take(5) + 1
    length_bits = [take(4) + 1 for _ in range(4)]
    if total != 4 * width * height:
        raise ValueError(f"the brush's rle is not for an image of {width}×{height}")
    painted, done = np.zeros(width * height, bool), 0
    while done < total:
        repeated = take(1)
        length = take(length_bits[take(2)]) + 1
        for stretch in [length] if repeated else [1] * length:
            # Every fourth value is an alpha.
            if take(value_bits) > 127:
                painted[done // 4 : (done + stretch) // 4] = True
            done += stretch
    return Runs.of_bitmap(painted.reshape(height, width))


FORMAT = Format("label-studio", ".json", recognises, read)
