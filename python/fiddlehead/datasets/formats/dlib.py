"""dlib's XML, as imglab writes it: one file for all the images. An `angle` is in radians, clockwise."""

from xml.etree.ElementTree import Element

from fiddlehead.datasets.documents import Document
from fiddlehead.datasets.page import Page, flag, from_radians, marks
from fiddlehead.datasets.reading import Format, Reading


def recognises(document: Document) -> bool:
    return document.root.tag == "dataset" and document.root.find("images") is not None


def read(document: Document, reading: Reading) -> None:
    reading.each(document, document.root.iterfind("images/image"), _read_image, document, reading)


def _read_image(image: Element, document: Document, reading: Reading) -> None:
    size = image.get("width"), image.get("height")
    # dlib's decoders know nothing of EXIF.
    if page := reading.page_named(document, image, [image.attrib["file"]], size, stored=True):
        reading.each(document, image.findall("box"), _read_box, page)


def _read_box(box: Element, page: Page) -> None:
    values = box.attrib
    left, top, width, height = (float(values[key]) for key in ("left", "top", "width", "height"))
    page.add_box(
        box.findtext("label", "").strip() or "object",
        (left + width / 2, top + height / 2, width, height, from_radians(float(values.get("angle", 0)))),
        marks(None, None, values.get("truncated"), flag(values.get("difficult")) or values.get("ignore")),
    )


FORMAT = Format("dlib", ".xml", recognises, read)
