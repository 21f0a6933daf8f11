"""Pascal VOC, with the turned boxes of roLabelImg, labelImg2 and CVAT: an XML file for each image.

A `robndbox` has a centre, a size and an angle in radians, clockwise.
"""

import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element

from fiddlehead.datasets.documents import Document, read_lines
from fiddlehead.datasets.layout import stem_of
from fiddlehead.datasets.page import Page, from_radians, marks
from fiddlehead.datasets.reading import Format, Reading

_IMAGE_SET = re.compile(r"imagesets[/\\](?:main[/\\])?(train|trainval|val|test)\.txt$", re.IGNORECASE)
_UNKNOWN_ANGLE = re.compile(r"angle|rotat|theta")
_USUAL = {"name", "pose", "truncated", "difficult", "bndbox", "xmin", "ymin", "xmax", "ymax"}


def is_image_set(path: str) -> bool:
    return "imagesets" in path[-60:].lower() and path.lower().endswith(".txt")


def image_sets(files: Sequence[str]) -> dict[str, set[str]]:
    """The images' stems in each split that `ImageSets/Main` lists."""
    matches = (_IMAGE_SET.search(file) for file in files if is_image_set(file))
    sets = {match[1].lower(): {line.strip() for line in read_lines(match.string)} for match in matches if match}
    return {split: stems | set(map(stem_of, stems)) for split, stems in sets.items()}


def recognises(document: Document) -> bool:
    return bool(document.root.tag == "annotation")


def read(document: Document, reading: Reading) -> None:
    root = document.root
    names = [name.strip() for name in (root.findtext("filename"), root.findtext("path")) if name and name.strip()]
    size = root.find("size")
    claimed = () if size is None else [size.findtext(side, "").strip() for side in ("width", "height")]
    if page := reading.page_beside(document, names, claimed):
        reading.each(document, root.findall("object"), _read_object, page, reading)


def _numbers(parent: Element, *tags: str) -> list[float]:
    try:
        return [float(parent.findtext(tag)) for tag in tags]  # type: ignore[arg-type]
    except TypeError:
        raise ValueError(f"<{parent.tag}> needs {', '.join(f'<{tag}>' for tag in tags)}") from None


def _read_object(item: Element, page: Page, reading: Reading) -> None:
    name = item.findtext("name")
    flags = marks(None, None, item.findtext("truncated"), item.findtext("difficult"))
    if (turned := item.find("robndbox")) is not None:
        *box, angle = _numbers(turned, "cx", "cy", "w", "h", "angle")
        page.add_box(name, (*box, from_radians(angle)), flags)
        reading.note("roLabelImg saves angles within half a turn, so an object's front and back may be swapped")
        return
    if (upright := item.find("bndbox")) is None:
        raise ValueError("the object has neither a <bndbox> nor a <robndbox>")
    left, top, right, bottom = _numbers(upright, "xmin", "ymin", "xmax", "ymax")
    angle, outline = 0.0, []
    for extra in [child for child in (*item, *upright) if child.tag not in _USUAL]:
        if extra.tag == "attributes":
            turns = (one.findtext("value", "") for one in extra if one.findtext("name") == "rotation")
            angle = float(next(turns, 0))
        elif extra.tag == "polygon" and extra.find("x1") is not None:
            outline = _numbers(extra, *(f"{axis}{n + 1}" for n in range(len(extra) // 2) for axis in "xy"))
        elif _UNKNOWN_ANGLE.search(extra.tag) and (len(extra) or float(extra.text or 0)):
            raise ValueError(f"the unit and direction of <{extra.tag}> are unknown: write the box as a <robndbox>")
    if outline:
        page.add_polygons(name, [outline], flags, (left, top, right, bottom))
    else:
        page.add_bounds(name, (left, top, right, bottom), flags, None, angle)


FORMAT = Format("voc", ".xml", recognises, read)
