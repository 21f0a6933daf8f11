"""COCO: one JSON file for all the images. A `bbox` is `[left, top, width, height]`.

CVAT adds `attributes.rotation`, which turns the `bbox` about its centre, in degrees, clockwise. We write an oriented
box as a polygon of four corners inside an upright `bbox`, which readers that know no rotation also get right.
"""

import json
import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fiddlehead.datasets.documents import Document
from fiddlehead.datasets.page import Page, flag, marks
from fiddlehead.datasets.reading import Format, Reading
from fiddlehead.datasets.regions import Bounds, Region, Runs
from fiddlehead.datasets.writer import DECIMALS, Destination, FileWriter, Result

_PACKED = re.compile(r"[0-o]*[0-O]")
_UNKNOWN_ANGLES = ("angle", "rotation", "theta", "rbbox", "rbox", "obb")


@dataclass(frozen=True, slots=True)
class PackedMask:
    """Run lengths down the columns, in COCO's text code. They are decoded only when a mask is wanted."""

    text: str
    height: int
    width: int

    @property
    def bounds(self) -> Bounds:
        return self._runs().bounds

    def paint(self, canvas: NDArray[Any], value: int) -> None:
        self._runs().paint(canvas, value)

    def _runs(self) -> Runs:
        # A character holds five bits, lowest first, and a sixth that says more follow. The last five are signed.
        codes = np.frombuffer(self.text.encode(), np.uint8).astype(np.int64) - ord("0")
        is_last = codes & 32 == 0
        starts = np.flatnonzero(np.concatenate([[True], is_last[:-1]]))
        places = np.arange(len(codes)) - np.repeat(starts, np.diff(starts, append=len(codes)))
        digits = (codes & 31) - 2 * (codes & 16) * is_last
        counts = np.add.reduceat(digits << 5 * places.clip(max=11), starts)
        # From the fourth on, each is the difference from the one two before.
        counts[1::2], counts[2::2] = counts[1::2].cumsum(), counts[2::2].cumsum()
        return Runs.of_counts(counts, self.height, self.width, by_column=True)


def recognises(document: Document) -> bool:
    return isinstance(document.root, dict) and "images" in document.root and "categories" in document.root


def read(document: Document, reading: Reading) -> None:
    root = document.root
    classes: dict[str, Any] = {}
    pages: dict[str, Page | None] = {}

    def read_category(category: dict[str, Any]) -> None:
        if classes.setdefault(str(category["id"]), category["name"]) != category["name"]:
            raise ValueError("another category has the same id")

    def read_image(image: dict[str, Any]) -> None:
        if (key := str(image["id"])) in pages:
            raise ValueError("another image has the same id")
        pages[key] = None
        names = [name for name in (image.get("path"), image["file_name"]) if name]
        pages[key] = reading.page_named(document, image, names, (image.get("width"), image.get("height")))

    def read_annotation(item: dict[str, Any]) -> None:
        image, category = str(item["image_id"]), str(item["category_id"])
        if image not in pages or category not in classes:
            raise ValueError(f"there is no image {image}" if image not in pages else f"there is no category {category}")
        if page := pages[image]:
            _read_object(item, page, classes[category])

    reading.each(document, root["categories"], read_category)
    reading.each(document, root["images"], read_image)
    reading.each(document, root.get("annotations", ()), read_annotation)


def _read_object(item: dict[str, Any], page: Page, name: Any) -> None:
    given = item.get("attributes")
    given = given if isinstance(given, dict) else {}
    crowd = flag(item.get("iscrowd"))
    difficult = crowd or flag(item.get("ignore")) or given.get("difficult")
    flags = marks(item.get("score"), given.get("mirrored"), given.get("truncated"), difficult)
    outlines, angle, bounds = item.get("segmentation"), float(given.get("rotation") or 0), None
    if box := item.get("bbox"):
        if len(box) != 4:
            raise ValueError(f"a bbox has 4 values, not {len(box)}: give a turned box as a polygon of its corners")
        left, top, width, height = map(float, box)
        if width < 0 or height < 0:
            raise ValueError(f"the box has no area: its size is {width:g}×{height:g}")
        bounds = left, top, left + width, top + height
    if isinstance(outlines, dict):
        region = _mask(outlines, page)
        page.add_bounds(name, bounds or region.bounds, flags, region)
    elif outlines and outlines != [[]] and not (angle and bounds):
        pieces = outlines if isinstance(outlines[0], list) else [outlines]
        # COCO's own files have a few stray pieces of one or two points.
        pieces = [piece for piece in pieces if len(piece) > 4] or pieces
        page.add_polygons(name, pieces, flags, bounds)
    elif bounds is None:
        raise ValueError("the annotation has neither a bbox nor a segmentation")
    else:
        for key in _UNKNOWN_ANGLES:
            if item.get(key) and not angle:
                raise ValueError(f"the convention of {key!r} is unknown: give attributes.rotation, or a polygon")
        page.add_bounds(name, bounds, flags, None, angle)
    if crowd:
        page.ignore_last()


def _mask(encoded: dict[str, Any], page: Page) -> Region:
    height, width = map(int, encoded["size"])
    page.check_mask_size(width, height, whole=True)
    if not isinstance(counts := encoded["counts"], str):
        return Runs.of_counts(counts, height, width, by_column=True)
    if not _PACKED.fullmatch(counts):
        raise ValueError("the mask's counts are not in COCO's run-length code")
    return PackedMask(counts, height, width)


class CocoWriter(FileWriter):
    def __init__(self, out: Destination, classes: Sequence[str], overwrite: bool) -> None:
        super().__init__(out, classes, overwrite)
        self._numbers = {name: number for number, name in enumerate(self.classes, 1)}
        self._objects = 0
        # The annotations follow all the images, so they wait on disk.
        self._waiting = self._files.enter_context(tempfile.SpooledTemporaryFile(2**24, "w+"))  # noqa: SIM115

    def head(self) -> str:
        categories = [{"id": number, "name": name, "supercategory": ""} for name, number in self._numbers.items()]
        return f'{{"info": {{}}, "licenses": [],\n"categories": {json.dumps(categories)},\n"images": ['

    def entry(self, result: Result) -> str:
        texts: list[str] = []
        for label, score, box, corners, flags in zip(
            result.labels, result.scores, result.boxes, result.corners, result.flags, strict=True
        ):
            xs, ys = zip(*corners, strict=True)
            number = self._objects + len(texts) + 1
            annotation = {
                "id": number,
                "image_id": self.count + 1,
                "category_id": self._numbers[label],
                "bbox": [min(xs), min(ys), round(max(xs) - min(xs), DECIMALS), round(max(ys) - min(ys), DECIMALS)],
                "segmentation": [[value for corner in corners for value in corner]],
                "area": round(box[2] * box[3], DECIMALS),
                "iscrowd": 0,
                "score": score,
                "attributes": flags,
            }
            texts.append(("\n" if number == 1 else ",\n") + json.dumps(annotation))
        image = {"id": self.count + 1, "file_name": result.name, "width": result.width, "height": result.height}
        text = (",\n" if self.count else "\n") + json.dumps(image | {"path": result.path_from(self.folder)})
        self._waiting.write("".join(texts))
        self._objects += len(texts)
        return text

    def tail(self) -> Iterator[str]:
        yield '\n],\n"annotations": ['
        self._waiting.seek(0)
        yield from iter(lambda: self._waiting.read(2**20), "")
        yield "\n]}\n"


FORMAT = Format("coco", ".json", recognises, read)
