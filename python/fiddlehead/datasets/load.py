"""`load_dataset`: finds the label files of the right split, and makes a dataset of what they give."""

import os
import time
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from fiddlehead.datasets.assembly import assemble
from fiddlehead.datasets.dataset import Dataset
from fiddlehead.datasets.documents import Document
from fiddlehead.datasets.formats import crops, masks, uiuc, voc, yolo
from fiddlehead.datasets.known_formats import BY_NAME
from fiddlehead.datasets.layout import (
    Layout,
    counterpart,
    folder_of,
    is_image,
    split_in_name,
    stem_of,
    suffix_of,
    with_suffix,
)
from fiddlehead.datasets.page import Page
from fiddlehead.datasets.problems import Problems
from fiddlehead.datasets.reading import Reading
from fiddlehead.datasets.recognition import PARSERS, Recogniser, likeliest
from fiddlehead.datasets.splits import Purpose, choose_split, kind_of, listed
from fiddlehead.errors import DatasetError, ImageError
from fiddlehead.files import list_files
from fiddlehead.images import check_image
from fiddlehead.phrases import counted, some_of

# Files in these formats are a model's results. In a folder, they count only where there is nothing else.
_RESULTS = (".csv", ".jsonl")
# One file of these kinds may label all the images of a split.
_LISTINGS = (".json", ".xml")
# A refusal must be quick, so it spends no more than this on looking for damaged images.
_SECONDS_FOR_IMAGES, _PIXELS_FOR_IMAGES = 0.5, 2**24
_IMAGE_FORMATS = {"masks": masks.read, "crops": crops.read}


def load(path: Path, split: str | None, purpose: Purpose, format: str | None, images: Path | None) -> Dataset:
    _check_arguments(path, split, purpose, format, images)
    if format in (None, "uiuc") and (database := uiuc.locate(path)):
        root, implied = database
        split = choose_split(uiuc.splits_in(root), split or implied, purpose, str(path))
        reading = Reading(Layout(str(root), None, None))
        uiuc.read(root, str(split), reading)
        return _dataset("uiuc", split, reading, list(reading.pages.values()))
    return _Search(path, split, purpose, format, images).dataset()


def _check_arguments(path: Path, split: object, purpose: object, format: str | None, images: Path | None) -> None:
    if format is not None and format not in (known := [*BY_NAME, *_IMAGE_FORMATS, "uiuc"]):
        raise DatasetError(f"there is no format {format!r}: the formats are {', '.join(known)}")
    if not isinstance(split, str | None) or purpose not in ("train", "test"):
        raise DatasetError(f"split is a name and purpose is 'train' or 'test', not {split!r} and {purpose!r}")
    if images and not os.path.isdir(images):
        raise DatasetError(f"{images}: no such folder")
    if os.path.isdir(path):
        return
    if not os.path.isfile(path):
        raise DatasetError(f"{path}: no such file or folder")
    if path.suffix.lower() not in (*PARSERS, *yolo.YAML_SUFFIXES):
        advice = "unpack it, and give" if path.suffix.lower() in (".zip", ".tar", ".gz", ".tgz", ".7z") else "give"
        raise DatasetError(f"{path}: is not a label file: {advice} the folder or a .txt, .json, .xml or .yaml file")


def _add_damaged_images(reading: Reading) -> None:
    """Training would find these next. Listed with the labels' problems, they save a second round of repairs."""
    deadline = time.monotonic() + _SECONDS_FOR_IMAGES
    for page in reading.pages.values():
        if page.header and page.width * page.height < _PIXELS_FOR_IMAGES and time.monotonic() < deadline:
            try:
                check_image(page.image)
            except ImageError as error:
                reading.problems.add(str(error))


def _dataset(format: str, split: str | None, reading: Reading, pages: Sequence[Page]) -> Dataset:
    if reading.problems.messages:
        _add_damaged_images(reading)
    reading.problems.raise_any()
    samples = assemble(pages, reading.note)
    if reading.skipped:
        shapes = ", ".join(f"{count:,} of type {kind}" for kind, count in reading.skipped.items())
        reading.note(f"left out shapes that are not boxes or regions: {shapes}")
    if reading.orphans:
        files = list(reading.orphans)
        reading.note(f"left out {counted(len(files), 'label file')} with no image: {some_of(files)}")
    return Dataset(samples, format=format, split=split, notes=reading.notes)


def _with_named_splits(splits: dict[str | None, list[str]]) -> dict[str | None, list[str]]:
    """Moves files such as `instances_val.json`, that are in no split's folder, to the splits that they name."""
    named = {file: split_in_name(file) for file in with_suffix(splits.get(None, ()), _LISTINGS)}
    if "train" not in map(kind_of, named.values()) and len(set(filter(None, named.values()))) < 2:
        return splits
    moved: dict[str | None, list[str]] = {}
    for split, files in splits.items():
        for file in files:
            moved.setdefault(named.get(file, split), []).append(file)
    return moved


class _Search:
    """One call of `load_dataset` on anything but the UIUC database."""

    def __init__(self, path: Path, split: str | None, purpose: Purpose, format: str | None, images: Path | None):
        self.path, self.wanted, self.purpose, self.format = path, split, purpose, format
        self.split: str | None = None
        self.notes: list[str] = []
        self.settings = str(path) if path.suffix.lower() in yolo.YAML_SUFFIXES and path.is_file() else None
        self.one_file = path.is_file() and not self.settings
        root = yolo.root_of(self.settings) if self.settings else str(path.parent if self.one_file else path)
        self.files = [os.path.join(root, path.name)] if self.one_file else list_files(root)
        self.layout = Layout(root, None if self.one_file else self.files, str(images) if images else None)
        self.recogniser = Recogniser(self.layout, format, self.settings, self.one_file)
        self.labels = with_suffix(self.files, PARSERS)
        if not self.one_file and not any(map(self.recogniser.may_label, self.labels)) and (beside := counterpart(root)):
            self.files = self.files + (more := list_files(beside))
            self.labels = with_suffix(more, PARSERS)

    def dataset(self) -> Dataset:
        name, reading = self._read()
        reading.notes = dict.fromkeys(self.notes) | reading.notes
        strays = []
        for file, failure in self.recogniser.failures.items():
            if name in BY_NAME and suffix_of(file) == BY_NAME[name].suffix:
                reading.problems.add(failure)
            else:
                strays.append(failure)
        if strays:
            reading.note(f"left out {counted(len(strays), 'file')} of another kind: {some_of(strays, 1)}")
        if not reading.pages:
            for file, image in reading.orphans.items():
                reading.problems.add(f"{file}: the image {image} was not found")
            if not reading.problems.messages:
                raise DatasetError(f"{self.path}: the labels, in the format {name}, list no image")
        self._add_unlabelled(name, reading)
        pages = [] if reading.problems.messages else self._pages_of_split(name, reading)
        return _dataset(name, self.split, reading, pages)

    def _read(self) -> tuple[str, Reading]:
        labels = self._labels_of_split()
        readings = self.recogniser.read(with_suffix(labels, PARSERS.keys() - _RESULTS))
        if not readings:
            for name, read in _IMAGE_FORMATS.items():
                if self.format in (None, name) and not self.one_file:
                    reading = Reading(self.layout)
                    read(self.files, reading)
                    if reading.pages or reading.problems.messages:
                        return name, reading
            readings = self.recogniser.read(with_suffix(labels, _RESULTS))
        if not readings:
            Problems(self.recogniser.failures.values()).raise_any()
            found = f"{counted(sum(map(is_image, self.files)), 'image')} but no" if self.files else "no"
            formats = self.format or ", ".join([*BY_NAME, *_IMAGE_FORMATS])
            raise DatasetError(f"{self.path}: holds {found} labels in a known format ({formats})")
        return likeliest(readings)

    def _labels_of_split(self) -> list[str]:
        """Where the label files' own paths tell the splits apart, only one split's files are opened."""
        labels = [file for file in self.labels if not yolo.is_list_of_names(file) and not voc.is_image_set(file)]
        if self.one_file or self.settings:
            return labels
        splits = self.layout.by_split(labels)
        if not any(named := _with_named_splits(splits)):
            return labels
        # Beside labels that pair with images, a README or a list of files says nothing about the splits.
        present = {split for split, files in splits.items() if any(map(self.layout.has_namesake, files))}
        if not present:
            splits = named
            present = {split for split, files in splits.items() if with_suffix(files, _LISTINGS)}
        if not any(present):
            return labels
        self._choose(present)
        self.wanted = None
        return splits[self.split]

    def _choose(self, splits: set[str | None]) -> None:
        if self.wanted and not any(splits) and kind_of(self.wanted) == kind_of(self.path.stem):
            self.split = self.wanted
            return
        self.split = choose_split(splits, self.wanted, self.purpose, str(self.path))
        if self.split is None and any(splits):
            self.notes.append(f"left out the split {listed(splits)}")
        elif self.split and None in splits:
            self.notes.append("left out the labels that are in no split")

    def _add_unlabelled(self, format: str, reading: Reading) -> None:
        """Images without a label file are background in YOLO and in a folder of negatives, and otherwise unknown."""
        if self.one_file or format == "crops":
            return
        masks = reading.state.get("masks", ())
        others = [image for image in self.layout.images if image not in reading.pages and image not in masks]
        if not others:
            return
        folders = {folder_of(image) for image in reading.pages if isinstance(image, str)}
        unlabelled, background = [], []
        for image in others:
            if crops.is_negative(image, self.layout) and self._holds(self.layout.split_of(image)):
                background.append(image)
            elif folder_of(image) in folders:
                unlabelled.append(image)
        if unlabelled and format == "yolo":
            background += unlabelled
            count = counted(len(unlabelled), "image")
            reading.note(f"no label file for {count}, which in YOLO means no object: {some_of(unlabelled)}")
        elif unlabelled:
            reading.note(f"left out {counted(len(unlabelled), 'image')} with no labels: {some_of(unlabelled)}")
        for image in background:
            reading.page_of(image, Document(image))

    def _holds(self, split: str | None) -> bool:
        return self.split in (None, split) or (split is None and kind_of(self.split) == "train")

    def _pages_of_split(self, format: str, reading: Reading) -> list[Page]:
        """Where the label files did not tell the splits apart, lists of images or the images' folders may."""
        pages = sorted(reading.pages.values(), key=lambda page: page.image if isinstance(page.image, str) else "")
        if self.split is not None or self.notes:
            return pages
        paths = [page.image if isinstance(page.image, str) else page.label_file for page in pages]
        members: Mapping[str | None, Collection[str]] = {}
        if sets := voc.image_sets(self.labels):
            members = {split: {path for path in paths if stem_of(path) in stems} for split, stems in sets.items()}
        elif format == "yolo" and not self.one_file:
            members = dict(yolo.declared_splits(self.settings or yolo.settings_in(self.layout.root), paths))
        members = {split: chosen for split, chosen in members.items() if chosen} or self.layout.by_split(paths)
        self._choose(set(members))
        for note in self.notes:
            reading.note(note)
        chosen = set(members.get(self.split, members.get(None, ())))
        return [page for page, path in zip(pages, paths, strict=True) if path in chosen]
