"""The two outputs that are not label formats: a table to read, and GeoJSON."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from fiddlehead.datasets.writer import Destination, FileWriter, Result
from fiddlehead.detections import BOX_FIELDS
from fiddlehead.rasters.geo import Georeference
from fiddlehead.tables import printable

FIGURES = ("score", *BOX_FIELDS)


class TableWriter(FileWriter):
    """A row for each object. Rows go out as they come, so the columns are as wide as the names known beforehand."""

    def __init__(
        self, out: Destination, classes: Sequence[str], overwrite: bool, *, images: Iterable[Path], frames: bool
    ) -> None:
        super().__init__(out, classes, overwrite)
        image, label = (max(len(printable(str(name))) for name in ["image", *names]) for names in (images, classes))
        frame = "{1:>7}  " if frames else ""
        self._row = f"{{0:<{image}}}  {frame}{{2:<{label}}}" + "".join(f" {{{3 + i}:>8}}" for i in range(len(FIGURES)))

    def head(self) -> str:
        return self._row.format("image", "frame", "label", *FIGURES) + "\n"

    def entry(self, result: Result) -> str:
        place = printable(result.image), "" if result.frame is None else result.frame
        lines = []
        for label, score, box, flags in zip(result.labels, result.scores, result.boxes, result.flags, strict=True):
            row = self._row.format(*place, printable(label), f"{score:.3f}", *(f"{value:.1f}" for value in box))
            lines.append("  ".join([row, *(name for name in flags if flags[name])]) + "\n")
        return "".join(lines)


class GeoJsonWriter(FileWriter):
    """One feature collection for all the GeoTIFFs."""

    _separator = "\n"

    def head(self) -> str:
        return '{"type": "FeatureCollection", "features": ['

    def entry(self, result: Result) -> str:
        features = Georeference.of(Path(result.image)).features(result.found)
        if not features:
            return ""
        before, self._separator = self._separator, ",\n"
        return before + self._separator.join(map(json.dumps, features))

    def tail(self) -> Iterable[str]:
        return ["\n]}\n"]
