"""Crops: images that are each one upright object, beside images that hold none.

The folders are called `positives` and `negatives`, or the like, or else the files' names start so. A folder inside that
of the positives names a class.
"""

import re
from collections.abc import Sequence

from fiddlehead.datasets.documents import Document
from fiddlehead.datasets.layout import Layout, file_name, is_image
from fiddlehead.datasets.reading import Reading

_ENDING = r"(?:[-_ ]?(?:images?|imgs?|crops?|samples?))?"
_POSITIVE = re.compile(rf"pos(?:itives?)?{_ENDING}")
_NEGATIVE = re.compile(rf"(?:neg(?:atives?)?|backgrounds?|bg){_ENDING}")
_PREFIX = re.compile(r"(pos|neg)(?:itive|ative)?[-_ \d]")


def is_negative(image: str, layout: Layout) -> bool:
    return any(_NEGATIVE.fullmatch(folder.lower()) for folder in layout.folders_of(image))


def read(files: Sequence[str], reading: Reading, default_class: str = "object") -> None:
    classes: dict[str, str | None] = {}
    for image in filter(is_image, files):
        folders = reading.layout.folders_of(image)
        positive = next((index for index, name in enumerate(folders) if _POSITIVE.fullmatch(name.lower())), None)
        if is_negative(image, reading.layout):
            classes[image] = None
        elif positive is not None:
            inner = [name for name in folders[positive + 1 :] if name.lower() != reading.layout.split_of(image)]
            classes[image] = inner[0] if inner else default_class
        elif match := _PREFIX.match(file_name(image).lower()):
            classes[image] = default_class if match[1] == "pos" else None
    if any(classes.values()):
        for image, name in classes.items():
            reading.each(Document(image), [image], _read_crop, name, reading)


def _read_crop(image: str, name: str | None, reading: Reading) -> None:
    page = reading.page_of(image, Document(image))
    if name and page.header:
        page.add_bounds(name, (0, 0, page.width, page.height))
