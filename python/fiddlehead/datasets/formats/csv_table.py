"""Our CSV: a row for each object, under a header. Its boxes are in our own convention."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from fiddlehead.datasets.documents import Document, read_lines
from fiddlehead.datasets.formats.json_lines import as_given
from fiddlehead.datasets.page import Page, marks
from fiddlehead.datasets.reading import Format, Reading
from fiddlehead.datasets.writer import FileWriter, Result
from fiddlehead.detections import BOX_FIELDS, FLAGS

COLUMNS = ("image", "frame", "label", "score", *BOX_FIELDS, *FLAGS)
# A spreadsheet runs a cell that starts so as a formula, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*(?:\s*[=+\-@]|[\t\r\n])")


def _header_line(document: Document) -> tuple[int, str] | None:
    return next((row for row in document.root[:10] if {"cx", "cy"} <= set(re.findall(r"\w+", row[1].lower()))), None)


def recognises(document: Document) -> bool:
    return _header_line(document) is not None


def _guarded(text: str) -> str:
    return "'" + text if _FORMULA.match(text) else text


def _unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def read(document: Document, reading: Reading) -> None:
    first, header = _header_line(document) or (1, "")
    lines = (line + "\n" for line in read_lines(document.path)[first - 1 :])
    reader = csv.reader(lines, delimiter=max(",;\t|", key=header.count), skipinitialspace=True)
    pages: dict[str, Page | None] = {}

    def read_row(row: tuple[int, list[str]]) -> None:
        if len(row[1]) != len(columns) and (len(row[1]) < len(columns) or any(row[1][len(columns) :])):
            raise ValueError(f"{len(row[1])} values, but the header has {len(columns)}")
        cells = dict(zip(columns, row[1], strict=False))
        if (image := _unguarded(cells["image"]).strip()) not in pages:
            pages[image] = reading.page_named(document, row, [as_given(image)])
        if page := pages[image]:
            flags = marks(cells.get("score"), *map(cells.get, FLAGS))
            page.add_box(_unguarded(cells["label"]), [float(cells[column]) for column in BOX_FIELDS], flags)

    try:
        columns = [cell.strip().lower() for cell in next(reader)]
        if missing := [column for column in ("image", "label", *BOX_FIELDS) if column not in columns]:
            raise ValueError(f"the header lacks {', '.join(missing)}")
        reading.each(document, ((first - 1 + reader.line_num, cells) for cells in reader if any(cells)), read_row)
    except csv.Error as error:
        reading.problems.add(f"{document.path}, line {first - 1 + reader.line_num}: is not valid CSV: {error}")


def _lines(rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    # With all text in quotes, a spreadsheet that splits at semicolons cannot start a cell in the middle of a name.
    csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    return text.getvalue()


class CsvWriter(FileWriter):
    def head(self) -> str:
        return ",".join(COLUMNS) + "\n"

    def entry(self, result: Result) -> str:
        return _lines(
            [_guarded(result.image), result.frame, _guarded(label), score, *box, *map(int, flags.values())]
            for label, score, box, flags in zip(result.labels, result.scores, result.boxes, result.flags, strict=True)
        )


FORMAT = Format("csv", ".csv", recognises, read)
