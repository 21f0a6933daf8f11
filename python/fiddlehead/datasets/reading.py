"""What a format's reader works with: it pairs label files with images, and notes what it cannot use."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from fiddlehead.datasets.documents import Document
from fiddlehead.datasets.layout import Layout
from fiddlehead.datasets.page import Page
from fiddlehead.datasets.problems import Problems
from fiddlehead.decoding import ImageFile, listed_header, name_of
from fiddlehead.errors import FiddleheadError, ImageError
from fiddlehead.image_headers import Header
from fiddlehead.images import read_header

# What reading a value of the wrong kind, or a missing one, raises.
_FAULTS = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, FiddleheadError)
_NOT_A_NUMBER = re.compile(r"(?:could not convert string to float|invalid literal for int.*?): (.*)", re.DOTALL)


def _cause(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"{error} is missing"
    if match := _NOT_A_NUMBER.match(str(error)):
        advice = ": write decimals with a point, and no other commas" if re.search(r"\d,", match[1]) else ""
        return f"{match[1][:60]} is not a {'whole ' if 'literal' in match[0][:20] else ''}number{advice}"
    if isinstance(error, ValueError | FiddleheadError) and "unpack" not in str(error):
        return str(error)
    return "a value is missing, or is not of the kind or length that the format has there"


def _other_size(size: Sequence[Any], header: Header) -> tuple[float, float] | None:
    """The width and height that the labels claim, if they claim any but the image's."""
    width, height = float(size[0] or 0), float(size[1] or 0)
    agrees = abs(width - header.width) <= 0.5 and abs(height - header.height) <= 0.5
    return (round(width, 0), round(height, 0)) if width > 0.5 and height > 0.5 and not agrees else None


class Reading:
    """The pages, problems and notes that the files of one format give."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.pages: dict[ImageFile, Page] = {}
        self.problems = Problems()
        self.notes: dict[str, None] = {}
        self.skipped: Counter[str] = Counter()
        """How many shapes of each kind were left out for having no area."""
        self.orphans: dict[str, str] = {}
        """Label files none of whose images is there, each with the first image that it names."""
        self.state: dict[str, Any] = {}
        """Whatever a format keeps from one file to the next."""
        self._missing: list[tuple[Any, str]] = []

    def note(self, text: str) -> None:
        self.notes[text] = None

    def read(self, document: Document, reader: Callable[[Document, "Reading"], None]) -> None:
        """Runs a format's reader on one file."""
        pages, self._missing = len(self.pages), []
        try:
            reader(document, self)
        except _FAULTS as error:
            self._add_fault(error, document, None)
        if self._missing and len(self.pages) == pages:
            self.orphans[document.path] = self._missing[0][1]
            return
        for part, name in self._missing:
            self.problems.add(f"{document.place(part)}: the image {name} was not found")

    def each(self, document: Document, parts: Iterable[Any], read: Callable[..., object], *arguments: Any) -> None:
        """Calls `read(part, *arguments)` on every part. One that fails becomes a problem, and the rest are read."""
        for part in parts:
            try:
                read(part, *arguments)
            except _FAULTS as error:
                if self.problems.full:
                    return
                self._add_fault(error, document, part)

    def _add_fault(self, error: Exception, document: Document, part: Any) -> None:
        if not self.problems.full:
            cause = _cause(error)
            self.problems.add(cause if cause.startswith(document.path) else f"{document.place(part)}: {cause}")

    def page_beside(self, document: Document, names: Sequence[str] = (), size: Sequence[Any] = ()) -> Page | None:
        """The page of a file that labels one image. Its own name counts first, as `names` go stale on renaming."""
        if image := self.layout.namesake(document.path, names):
            return self.page_of(image, document, size)
        return self.page_named(document, None, names, size)

    def page_named(
        self, document: Document, part: Any, names: Sequence[str], size: Sequence[Any] = (), *, stored: bool = False
    ) -> Page | None:
        """The page of the first of `names` that is found. `size` is the image's, according to the labels."""
        for name in names:
            if image := self.layout.named(name, document.path):
                return self.page_of(image, document, size, part=part, stored=stored)
        self._missing.append((part, names[0] if names else "of the same name"))
        return None

    def page_of(
        self, image: ImageFile, document: Document, size: Sequence[Any] = (), *, part: Any = None, stored: bool = False
    ) -> Page:
        if earlier := self.pages.get(image):
            where = "twice" if earlier.label_file == document.path else f"in {earlier.label_file} too"
            raise ValueError(f"the image {name_of(image)} is labelled {where}: keep one, or give the file to read")
        header: Header | None = None
        try:
            header = listed_header(image) if isinstance(image, str) else read_header(image)
        except ImageError as error:
            self.problems.add(str(error))
        if header and size and (claimed := _other_size(size, header)):
            stored = header.orientation >= 5 and claimed == header[1::-1]
            if not stored:
                self.problems.add(
                    f"{document.place(part)}: the labels are for an image of {claimed[0]:.0f}×{claimed[1]:.0f}, "
                    f"but {name_of(image)} is {header.width}×{header.height}"
                )
                header = None
        page = self.pages[image] = Page(image, header, document.path, stored)
        return page


@dataclass(frozen=True)
class Format:
    """How to tell and read one tool's label files."""

    name: str
    suffix: str
    recognises: Callable[[Document], bool]
    read: Callable[[Document, Reading], None]
    finish: Callable[[Reading], None] | None = None
    """What is left to do once every file has been read."""
