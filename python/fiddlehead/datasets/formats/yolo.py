"""YOLO: a text file for each image, with a class number and then fractions of the image's width and height.

A row is a box (`cx cy width height`), an oriented box (four corners) or a polygon. The class names, and perhaps the
splits, are in a YAML file or a list of names in a folder above.
"""

import os
from collections.abc import Iterator, Sequence
from itertools import islice
from operator import mul
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fiddlehead.datasets.documents import Document, read_lines, read_yaml
from fiddlehead.datasets.formats.dota import NUMBER
from fiddlehead.datasets.layout import above, file_name, folder_of, stem_of, suffix_of
from fiddlehead.datasets.page import PLAIN, Page, marks
from fiddlehead.datasets.reading import Format, Reading
from fiddlehead.datasets.writer import Destination, FolderWriter, Result
from fiddlehead.errors import DatasetError, FiddleheadError
from fiddlehead.files import write_atomically

YAML_SUFFIXES = (".yaml", ".yml")
_SPLITS = ("train", "val", "test")
_LISTS_OF_NAMES = ("classes.txt", "class_names.txt", "_darknet.labels")
_SOUGHT = (*YAML_SUFFIXES, *_LISTS_OF_NAMES, ".names")
# From `labels` in `train/labels`, or from `train` in `labels/train`, and one more for a YAML file beside the dataset.
_LEVELS_SEARCHED = 4
# Corners may hang out of the image, but a value beyond this is in pixels.
_LARGEST_FRACTION = 3

Names = dict[int, str]


class Classes(NamedTuple):
    """The names of the classes, the file that gave them, and whether it says that keypoints follow each box."""

    names: Names
    source: str | None = None
    has_keypoints: bool = False


def is_list_of_names(path: str) -> bool:
    name = file_name(path).lower()
    return name in _LISTS_OF_NAMES or name.endswith(".names")


def _files_in(folder: str) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            found = [e for e in entries if e.name[0] != "." and e.name.lower().endswith(_SOUGHT) and e.is_file()]
    except OSError:
        return []
    return sorted(entry.path for entry in found)


def settings_in(folder: str) -> str | None:
    """The YAML file in `folder` that names classes."""
    files = [path for path in _files_in(folder) if suffix_of(path) in YAML_SUFFIXES]
    if usual := [path for path in files if stem_of(path).lower() in ("data", "dataset")]:
        return usual[0]
    naming = [path for path in files if _names_classes(path)]
    if len(naming) > 1 and any(_names_in(path) != _names_in(naming[0]) for path in naming):
        own = [path for path in naming if os.path.isdir(os.path.join(folder, stem_of(path)))]
        if own:
            return None
        raise DatasetError(f"{' and '.join(naming)} name different classes: give the one to read")
    return naming[0] if naming else None


def _names_classes(path: str) -> bool:
    try:
        return any(line.lstrip("\"'").startswith("names") for line in read_lines(path, 2**24))
    except DatasetError:
        return False


def _settings(path: str) -> dict[str, Any]:
    settings = read_yaml(path)
    if not isinstance(settings, dict):
        raise DatasetError(f"{path}: has no `names`, so it does not describe a YOLO dataset")
    return settings


def _names_in(path: str) -> Names:
    if suffix_of(path) not in YAML_SUFFIXES:
        return dict(enumerate(name for line in read_lines(path) if (name := line.strip())))
    settings = _settings(path)
    names = settings.get("names", [])
    pairs = list(enumerate(names) if isinstance(names, list) else names.items() if isinstance(names, dict) else [])
    if isinstance(names, str) or not all(str(key).isdecimal() and isinstance(name, str) for key, name in pairs):
        raise DatasetError(f"{path}: `names` must list the class names, or map numbers to them")
    if pairs and (count := settings.get("nc", str(len(pairs)))) != str(len(pairs)):
        raise DatasetError(
            f"{path}: `nc` is {count if isinstance(count, str) else 'no number'}, but there are {len(pairs)} names"
        )
    return {int(key): name for key, name in pairs}


def _source_of_names(folder: str) -> str | None:
    """The nearest file that names the classes of the labels in `folder`."""
    below = None
    for parent in islice(above(folder), _LEVELS_SEARCHED):
        files = _files_in(parent)
        beside = [path for path in files if suffix_of(path) in YAML_SUFFIXES and stem_of(path) == below]
        if source := next(iter(beside), None) or settings_in(parent) or next(filter(is_list_of_names, files), None):
            return source
        # A file further up belongs to these labels only if the way to it is through the usual folders.
        below = os.path.basename(parent)
        if parent != os.path.abspath(folder) and not _is_inner(below):
            beside_all = (os.path.join(os.path.dirname(parent), below + suffix) for suffix in YAML_SUFFIXES)
            return next(filter(os.path.isfile, beside_all), None)
    return None


def _is_inner(folder_name: str) -> bool:
    return folder_name.lower().startswith(("label", "train", "val", "test", "data", "obj_"))


def root_of(settings: str) -> str:
    """The folder that a YAML file describes. Its `path` is often another machine's, and then its own folder serves."""
    home = folder_of(settings) or os.curdir
    declared = _settings(settings)
    named = _local(declared.get("path")).rstrip("/")
    guesses = (os.path.join(home, named), os.path.join(home, named.rpartition("/")[2])) if named else ()
    base = os.path.normpath(next(filter(os.path.isdir, guesses), home))
    entries = [entry for split in _SPLITS for entry in _entries(declared, split)]
    if any(_locate(entry, base) for entry in entries):
        return base
    # The splits are somewhere else. The dataset starts just above their folders of images, and never far above.
    folders = [os.path.abspath(path) for entry in entries if os.path.isdir(path := os.path.join(base, entry))]
    tops = {(folder + os.sep).rpartition(f"{os.sep}images{os.sep}")[0] for folder in folders} - {""}
    tops = tops if len(tops) == 1 else set(map(os.path.dirname, tops))
    return tops.pop() if len(tops) == 1 else base


def _local(entry: object) -> str:
    """A path from a YAML file, or nothing where it is no text or would reach into the network."""
    path = entry.replace("\\", "/") if isinstance(entry, str) else ""
    return "" if path.startswith("//") else path


def _entries(declared: dict[str, Any], split: str) -> list[str]:
    entries = declared.get(split, [])
    return list(filter(None, map(_local, entries if isinstance(entries, list) else [entries])))


def declared_splits(settings: str | None, images: Sequence[str]) -> Iterator[tuple[str, set[str]]]:
    """The images of each split that a YAML file declares, as folders or as text files that list images."""
    if settings is None:
        return
    declared, root = _settings(settings), root_of(settings)
    whole = [os.path.abspath(image) for image in images]
    for split in _SPLITS:
        folders, stems = [], set()
        for path in filter(None, (_locate(entry, root) for entry in _entries(declared, split))):
            if os.path.isdir(path):
                folders.append(os.path.join(os.path.abspath(path), ""))
            else:
                stems |= {_ending(line.strip()) for line in read_lines(path)}
        inside = tuple(folders)
        pairs = zip(images, whole, strict=True)
        yield split, {image for image, path in pairs if path.startswith(inside) or (stems and _ending(path) in stems)}


def _ending(path: str) -> tuple[str, ...]:
    return tuple(path.replace("\\", "/").split("/")[-2:])


def _locate(entry: str, root: str) -> str | None:
    """The longest ending of `entry` that exists under `root`. Roboflow writes `../train/images` for `train/images`."""
    parts = [part for part in entry.split("/") if part not in ("", "..")]
    endings = (os.path.join(root, *parts[start:]) for start in range(len(parts)))
    return next((path for path in endings if os.path.isdir(path) or os.path.isfile(path)), None)


def recognises(document: Document) -> bool:
    rows = (line.split(None, 9) for _, line in document.root[:5])
    return any(len(values) >= 5 and all(map(NUMBER.fullmatch, values[:9])) for values in rows)


def read(document: Document, reading: Reading) -> None:
    if page := reading.page_beside(document):
        reading.each(document, document.root, _read_row, page, _classes_for(document, reading), reading, document)


def _classes_for(document: Document, reading: Reading) -> Classes:
    known: dict[str, Classes] = reading.state.setdefault("classes", {})
    if (folder := folder_of(document.path)) not in known:
        known[folder] = Classes({})
        try:
            if source := reading.state.get("settings") or _source_of_names(folder):
                posed = suffix_of(source) in YAML_SUFFIXES and "kpt_shape" in _settings(source)
                known[folder] = Classes(_names_in(source), source, posed)
        except DatasetError as error:
            reading.problems.add(str(error))
        if not known[folder].names:
            reading.note("no data.yaml or classes.txt names the classes, so they go by their numbers")
    return known[folder]


def _read_row(row: tuple[int, str], page: Page, classes: Classes, reading: Reading, document: Document) -> None:
    if row[1].lstrip()[0] == "#":
        return
    number, *values = map(float, row[1].split())
    names, source, has_keypoints = classes
    values = values[:4] if has_keypoints else values
    count = len(values) + 1
    if count < 5 or (count % 2 == 0 and count != 10):
        raise ValueError(_wrong_count(count))
    if (name := names.get(number)) is None:  # type: ignore[call-overload]
        if not number.is_integer() or number < 0:
            raise ValueError(f"the row starts with {number:g}, which is no class number")
        if names:
            raise ValueError(f"there is no class {number:.0f} among the {len(names)} that {source} names")
        name = str(int(number))
    if max(values) > _LARGEST_FRACTION:
        raise ValueError(f"{max(values):g} is not a fraction of the image's size, as every YOLO coordinate must be")
    width, height = (page.width, page.height) if page.header else (1, 1)
    if count == 5:
        page.add_box(name, (values[0] * width, values[1] * height, values[2] * width, values[3] * height, 0.0))
        return
    score = marks(values.pop()) if count == 10 else PLAIN
    points = list(map(mul, values, (width, height) * (len(values) // 2)))
    if len(points) == 8:
        page.add_corners(name, points, score)
        return
    page.add_polygons(name, [points])
    if count == 7:
        reading.state.setdefault("triangles", []).append(document.place(row))


def _wrong_count(count: int) -> str:
    return f"{count} values, but a YOLO row has 5 (box), 9 (oriented box) or a longer odd number (polygon)"


def finish(reading: Reading) -> None:
    """Three or four points are a polygon where most rows have more, and otherwise a mistake or an oriented box."""
    pages, triangles = reading.pages.values(), reading.state.get("triangles", [])
    longer = sum(len(page.polygons) for page in pages) - len(triangles)
    if longer > len(triangles) + sum(len(page.corners) for page in pages):
        for page in pages:
            page.corners_to_polygons()
    elif len(triangles) >= longer:
        for place in triangles:
            reading.problems.add(f"{place}: {_wrong_count(7)}")


class YoloWriter(FolderWriter):
    """Oriented boxes. The class numbers are those of the dataset that the folder is in, if it knows every class."""

    suffix = ".txt"
    reserved = ("classes.txt",)

    def __init__(self, out: Destination, classes: Sequence[str], overwrite: bool) -> None:
        super().__init__(out, classes, overwrite)
        source = _source_of_names(str(self.folder))
        names = _names_in(source) if source else {}
        self._listing: bytes | None = None
        if added := [name for name in self.classes if name not in names.values()]:
            # Labels that are there already keep their numbers, so names are only ever appended.
            inside = source is not None and self.folder.samefile(folder_of(source))
            if inside and not (overwrite and file_name(str(source)) == "classes.txt"):
                raise FiddleheadError(f"{source}: lacks the class {added[0]}: add it, or write somewhere else")
            kept = [names.get(number, str(number)) for number in range(len(names))]
            names = dict(enumerate(kept + [name for name in self.classes if name not in kept]))
            self._listing = "".join(f"{name}\n" for name in names.values()).encode()
        self._numbers = {name: number for number, name in names.items()}

    def check_class(self, name: str) -> None:
        if name != name.strip() or not name.isprintable():
            raise FiddleheadError(f"the class name {name!r} cannot be written in classes.txt: choose another format")

    def add(self, result: Result) -> None:
        super().add(result)
        if self._listing is not None:
            write_atomically(self.folder / "classes.txt", self._listing)
            self._listing = None

    def text(self, result: Result, target: Path) -> str:
        fractions = (result.found.corners / np.array([result.width, result.height])).reshape(-1, 8)
        return "".join(
            f"{self._numbers[label]} {' '.join(f'{value:.8f}' for value in row)}\n"
            for label, row in zip(result.labels, fractions.tolist(), strict=True)
        )


FORMAT = Format("yolo", ".txt", recognises, read, finish)
