"""Opens label files, tells their formats from their content, and hands each to its reader."""

from collections.abc import Callable, Sequence

from fiddlehead.datasets.documents import Document, JsonDocument, TextDocument, XmlDocument
from fiddlehead.datasets.known_formats import BY_NAME, LABEL_FORMATS
from fiddlehead.datasets.layout import Layout, suffix_of
from fiddlehead.datasets.page import ROW_LENGTH
from fiddlehead.datasets.reading import Reading
from fiddlehead.errors import DatasetError

PARSERS: dict[str, Callable[[str], Document]] = {
    ".txt": TextDocument,
    ".json": JsonDocument,
    ".xml": XmlDocument,
    ".csv": TextDocument,
    ".jsonl": TextDocument,
}


class Recogniser:
    """Reads files in `format`, or in any. The user may have named a YOLO YAML file, `settings`, or `one_file`."""

    def __init__(self, layout: Layout, format: str | None, settings: str | None, one_file: bool) -> None:
        self.layout, self.format, self.settings, self.one_file = layout, format, settings, one_file
        self.failures: dict[str, str] = {}
        """Files that could not be parsed or recognised. They are problems if they turn out to be among the labels."""

    def may_label(self, file: str) -> bool:
        """Whether this could be a label file, unlike a README or a list of files."""
        return suffix_of(file) != ".txt" or self.one_file or self.layout.has_namesake(file)

    def read(self, files: Sequence[str]) -> dict[str, Reading]:
        """What the files of each format give."""
        readings: dict[str, Reading] = {}
        formats = [one for one in LABEL_FORMATS if self.format in (None, one.name)]
        candidates = {suffix: [one for one in formats if one.suffix == suffix] for suffix in PARSERS}
        undecided = []
        for file in files:
            if not candidates[suffix := suffix_of(file)]:
                continue
            try:
                document = PARSERS[suffix](file)
            except DatasetError as error:
                if self.may_label(file):
                    self.failures[file] = str(error)
                continue
            for format in candidates[suffix]:
                if format.recognises(document):
                    if format.name not in readings:
                        readings[format.name] = Reading(self.layout)
                        readings[format.name].state["settings"] = self.settings
                    readings[format.name].read(document, format.read)
                    break
            else:
                if self.one_file or self.layout.has_namesake(file):
                    undecided.append(document)
        self._read_undecided(undecided, readings)
        return readings

    def _read_undecided(self, documents: Sequence[Document], readings: dict[str, Reading]) -> None:
        """An empty or broken text file is in the format of the others, whose reader then says what is wrong."""
        texts: list[str] = [name for name in ("dota", "yolo") if name in readings]
        texts.sort(key=lambda name: (-len(readings[name].pages), len(readings[name].problems.messages)))
        if len(texts) == 2 and readings[texts[1]].problems.messages:
            mistaken = readings.pop(texts[1]).pages
            own = readings[texts[0]].pages
            documents = [
                *documents,
                *(TextDocument(one.label_file) for one in mistaken.values() if one.image not in own),
            ]
        for document in documents:
            if suffix_of(document.path) != ".txt":
                self.failures[document.path] = f"{document.path}: is not a label file in a known format"
                continue
            if not texts:
                if document.root and not self.format:
                    self.failures[document.path] = (
                        f"{document.place(document.root[0])}: is neither a DOTA row (x1 y1 … x4 y4 class difficult) "
                        "nor a YOLO row (class x y width height)"
                    )
                    continue
                if readings or any(other.root for other in documents if not self.format):
                    continue
                texts = [self.format or "dota"]
                readings[texts[0]] = Reading(self.layout)
            readings[texts[0]].read(document, BY_NAME[texts[0]].read)


def likeliest(readings: dict[str, Reading]) -> tuple[str, Reading]:
    """Of several formats, the one that labels most images. The others must be copies of it."""
    for name, reading in readings.items():
        if finish := BY_NAME[name].finish:
            finish(reading)
    if len(readings) == 1:
        return next(iter(readings.items()))

    def merit(name: str) -> tuple[int, bool, bool, int]:
        pages = readings[name].pages.values()
        return (
            len(pages),
            any(page.corners or any(page.rows[4::ROW_LENGTH]) for page in pages),
            all(score == 1 for page in pages for score in page.rows[5::ROW_LENGTH]),  # not a model's results
            -list(BY_NAME).index(name),
        )

    best, *others = sorted(readings, key=merit, reverse=True)
    chosen = readings[best]
    for other in others:
        for image, page in readings[other].pages.items():
            twin = chosen.pages.get(image)
            if twin is None or len(twin.names) != len(page.names):
                chosen.problems.add(
                    f"{page.label_file}: is in the format {other}, and labels {image} otherwise than the files in "
                    f"the format {best} do: move one set away, or name the format to read"
                )
                break
        chosen.note(f"there are labels in the format {other} too; those in {best} were read")
    return best, chosen
