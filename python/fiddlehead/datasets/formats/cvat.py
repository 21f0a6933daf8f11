"""CVAT's XML: one file for all the images. A shape is given unturned, with a `rotation` in degrees, clockwise."""

import re
from collections import defaultdict
from collections.abc import Iterable
from html import escape
from xml.etree.ElementTree import Element

import numpy as np

from fiddlehead.datasets.documents import Document
from fiddlehead.datasets.page import PLAIN, Page, flag, marks
from fiddlehead.datasets.reading import Format, Reading
from fiddlehead.datasets.regions import Runs
from fiddlehead.datasets.writer import FileWriter, Result
from fiddlehead.detections import FLAGS
from fiddlehead.errors import FiddleheadError

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_ATTRIBUTES = {"score": ("number", "0\n1\n0.000001"), **dict.fromkeys(FLAGS, ("checkbox", "false"))}


def recognises(document: Document) -> bool:
    return bool(document.root.tag == "annotations")


def read(document: Document, reading: Reading) -> None:
    images = document.root.findall("image")
    reading.each(document, images, _read_image, document, reading, len(images) == 1)
    frames: dict[int, list[Element]] = defaultdict(list)
    for track in document.root.findall("track"):
        reading.each(document, track, _sort_by_frame, track.get("label", ""), frames)
    for frame, shapes in frames.items():
        if page := reading.page_named(document, shapes[0], [f"frame_{frame:06}"]):
            reading.each(document, shapes, _read_shape, page, reading)


def _sort_by_frame(shape: Element, label: str, frames: dict[int, list[Element]]) -> None:
    if shape.tag != "attribute" and not flag(shape.get("outside")):
        shape.set("label", label)
        frames[int(shape.attrib["frame"])].append(shape)


def _read_image(image: Element, document: Document, reading: Reading, alone: bool) -> None:
    name, size = image.attrib["name"], (image.get("width"), image.get("height"))
    names = [f"{image.get('subset')}/{name}" if image.get("subset") else name]
    if path := image.get("path"):
        names.insert(0, path)
    if alone and not any(reading.layout.named(one, document.path) for one in names):
        page = reading.page_beside(document, names, size)
    else:
        page = reading.page_named(document, image, names, size)
    if page:
        reading.each(document, image, _read_shape, page, reading)


def _read_shape(shape: Element, page: Page, reading: Reading) -> None:
    values, flags = shape.attrib, PLAIN
    if len(shape):
        given = {attribute.get("name"): attribute.text for attribute in shape}
        # A project may have a `score` of its own, on any scale.
        score = given.get("score") if values.get("source") == "auto" else None
        flags = marks(score, *map(given.get, FLAGS))
    angle = float(values.get("rotation", 0))
    if shape.tag == "box":
        bounds = float(values["xtl"]), float(values["ytl"]), float(values["xbr"]), float(values["ybr"])
        page.add_bounds(values["label"], bounds, flags, None, angle)
    elif shape.tag == "ellipse":
        box = float(values["cx"]), float(values["cy"]), 2 * float(values["rx"]), 2 * float(values["ry"]), angle
        page.add_ellipse(values["label"], box, flags)
    elif shape.tag == "polygon":
        points = [point.split(",") for point in values["points"].strip().strip(";").split(";")]
        page.add_polygons(values["label"], [[float(value) for x, y in points for value in (x, y)]], flags)
    elif shape.tag == "mask":
        left, top, width, height = (int(float(values[key])) for key in ("left", "top", "width", "height"))
        page.check_mask_size(width, height)
        inner = Runs.of_counts(list(map(int, values["rle"].split(","))), width, height, by_column=False)
        page.add_region(values["label"], Runs(inner.runs + np.array([top, left, left])), flags)
    elif shape.tag != "tag":
        reading.skipped[shape.tag] += 1


def _escaped(text: str) -> str:
    if _NOT_IN_XML.search(text):
        raise FiddleheadError(f"{text!r} has a character that XML cannot hold: choose another format")
    return escape(text).replace("\t", "&#9;").replace("\n", "&#10;").replace("\r", "&#13;")


class CvatWriter(FileWriter):
    def check_class(self, name: str) -> None:
        _escaped(name)

    def head(self) -> str:
        attributes = "".join(
            f"<attribute><name>{name}</name><mutable>False</mutable><input_type>{kind}</input_type>"
            f"<default_value>{values.split()[0]}</default_value><values>{_escaped(values)}</values></attribute>"
            for name, (kind, values) in _ATTRIBUTES.items()
        )
        labels = "".join(
            f"    <label><name>{_escaped(name)}</name><attributes>{attributes}</attributes></label>\n"
            for name in self.classes
        )
        return (
            '<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n  <version>1.1</version>\n'
            f"  <meta><task><mode>annotation</mode><labels>\n{labels}  </labels></task></meta>\n"
        )

    def entry(self, result: Result) -> str:
        lines = [
            f'  <image id="{self.count}" name="{_escaped(result.name)}" width="{result.width}" '
            f'height="{result.height}" path="{_escaped(result.path_from(self.folder))}">'
        ]
        for label, score, (x, y, width, height, angle), flags in zip(
            result.labels, result.scores, result.boxes, result.flags, strict=True
        ):
            attributes = {"score": score} | {name: "true" for name, on in flags.items() if on}
            lines += [
                f'    <box label="{_escaped(label)}" source="auto" occluded="0" xtl="{x - width / 2:.4f}" '
                f'ytl="{y - height / 2:.4f}" xbr="{x + width / 2:.4f}" ybr="{y + height / 2:.4f}" '
                f'rotation="{angle}" z_order="0">',
                *(f'      <attribute name="{name}">{value}</attribute>' for name, value in attributes.items()),
                "    </box>",
            ]
        return "\n".join([*lines, "  </image>\n"])

    def tail(self) -> Iterable[str]:
        return ["</annotations>\n"]


FORMAT = Format("cvat", ".xml", recognises, read)
