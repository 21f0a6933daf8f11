"""What the names of files and folders say: which split a file is in, and which image a label belongs to."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import groupby

from fiddlehead.decoding import IMAGE_SUFFIXES
from fiddlehead.files import list_files
from fiddlehead.phrases import some_of

_SPLIT_WORD = r"(?:trainval|train|training|val|valid|validation|test|testing)\d*"
_ROLE_WORD = r"(?:images?|imgs?|labels?|labeltxt|annotations?|masks?|set|data|obj)"
_SPLIT_FOLDER = re.compile(rf"(?:{_ROLE_WORD}[-_ ])?({_SPLIT_WORD}(?:[-_ ].+?)??)(?:[-_ ]?{_ROLE_WORD})?")
_SPLIT_IN_NAME = re.compile(rf"(?<![a-z]){_SPLIT_WORD}(?![a-z])")
_LABEL_FOLDER = re.compile(r"(?:.*[-_ ])?(?:labels?|labeltxt|annotations?|anns?|masks?|xmls?|jsons?|gt)(?:[-_ ].*)?")
_IMAGE_FOLDER = re.compile(r"(?:.*[-_ ]|jpeg|png)?(?:images?|imgs?)")


def suffix_of(path: str) -> str:
    return path[path.rfind(".") :].lower()


def is_image(path: str) -> bool:
    return path[path.rfind(".") :].lower() in IMAGE_SUFFIXES


def with_suffix(paths: Iterable[str], suffixes: Iterable[str]) -> list[str]:
    endings = tuple(sorted(suffixes))
    return [path for path in paths if path.lower().endswith(endings)]


def folder_of(path: str) -> str:
    return path[: path.rfind(os.sep) + 1]


def file_name(path: str) -> str:
    return path.rpartition(os.sep)[2]


def stem_of(path: str) -> str:
    name = path.rpartition(os.sep)[2]
    return name.rpartition(".")[0] or name


def key_of(stem: str) -> str:
    """A name as it survives a move between Windows, macOS and a labelling server."""
    return (stem if stem.isascii() else unicodedata.normalize("NFC", stem)).casefold().replace(" ", "_")


def split_in_name(path: str) -> str | None:
    """The split of a file that labels many images, such as `instances_val2017.json`."""
    match = _SPLIT_IN_NAME.search(stem_of(path).lower())
    return match and match[0]


def _parts(path: str) -> list[str]:
    return [part for part in path.lower().replace("\\", "/").split("/") if part not in ("", ".", "..")]


def _home(folder: str) -> tuple[str, ...]:
    """What a folder of labels and its folder of images have in common."""
    parts = _parts(os.path.abspath(folder))
    return tuple(part for part in parts if not _LABEL_FOLDER.fullmatch(part) and not _IMAGE_FOLDER.fullmatch(part))


def _shared_end(first: Sequence[str], second: Sequence[str]) -> int:
    pairs = enumerate(zip(reversed(first), reversed(second), strict=False))
    return next((count for count, (a, b) in pairs if a != b), min(len(first), len(second)))


def above(folder: str) -> Iterator[str]:
    """`folder`, then the folders that hold it, nearest first."""
    folder = os.path.abspath(folder)
    yield folder
    while folder != (folder := os.path.dirname(folder)):
        yield folder


def counterpart(folder: str) -> str | None:
    """The folder of labels that goes with a folder of images, such as `labels/train` with `images/train`."""
    folder = os.path.abspath(folder)
    for images in list(above(folder))[:2]:
        if _IMAGE_FOLDER.fullmatch(os.path.basename(images).lower()):
            for labels in _folders_in(os.path.dirname(images), _LABEL_FOLDER):
                if os.path.isdir(twin := labels + folder[len(images) :]):
                    return twin
    return None


def _folders_in(parent: str, pattern: re.Pattern[str]) -> list[str]:
    try:
        with os.scandir(parent) as entries:
            return sorted(entry.path for entry in entries if pattern.fullmatch(entry.name.lower()) and entry.is_dir())
    except OSError:
        return []


class Layout:
    """The files under a dataset's folder, and the images that its labels may refer to."""

    def __init__(self, root: str, files: Sequence[str] | None, image_folder: str | None) -> None:
        """`files` are all those under `root`. Without them, it is listed only if an image has to be searched for."""
        self.root = os.path.join(root, "")
        self.image_folder = image_folder
        self._files = files
        self._folders = cache(self._find_folders)
        self._split_of_folder = cache(self._find_split)
        self._home = cache(_home)
        self._folder_at = cache(self._find_folder)

    def folders_of(self, path: str) -> list[str]:
        """The names of the folders between the root and this file."""
        return self._folders(folder_of(path))

    def _find_folders(self, folder: str) -> list[str]:
        return folder[len(self.root) :].split(os.sep)[:-1] if folder.startswith(self.root) else []

    def split_of(self, path: str) -> str | None:
        """The split that a folder between the root and this file is named for."""
        return self._split_of_folder(folder_of(path))

    def by_split(self, paths: Iterable[str]) -> dict[str | None, list[str]]:
        """`paths`, under the splits that their folders are named for."""
        splits: dict[str | None, list[str]] = defaultdict(list)
        for folder, inside in groupby(paths, folder_of):
            splits[self._split_of_folder(folder)] += inside
        return dict(splits)

    def _find_split(self, folder: str) -> str | None:
        matches = (_SPLIT_FOLDER.fullmatch(name.lower()) for name in self._folders(folder))
        return next((match[1] for match in matches if match), None)

    @cached_property
    def images(self) -> list[str]:
        if self.image_folder:
            return with_suffix(list_files(self.image_folder), IMAGE_SUFFIXES)
        files = list_files(self.root, skip_locked=True) if self._files is None else self._files
        return with_suffix(files, IMAGE_SUFFIXES) or with_suffix(self._files_nearby(), IMAGE_SUFFIXES)

    def _files_nearby(self) -> list[str]:
        """For a folder that holds only labels: the folders beside it that are named as holding images or a split."""
        root = os.path.abspath(self.root)
        for level, folder in enumerate(list(above(root))[:2]):
            for_labels = _LABEL_FOLDER.fullmatch(os.path.basename(folder).lower())
            if level and not for_labels:
                break
            homes = _folders_in(os.path.dirname(folder), _IMAGE_FOLDER)
            homes = [twin if os.path.isdir(twin := home + root[len(folder) :]) else home for home in homes]
            if for_labels and not homes:
                homes = _folders_in(os.path.dirname(folder), _SPLIT_FOLDER)
            if files := [path for home in homes for path in list_files(home, skip_locked=True)]:
                return files if os.path.isabs(self.root) else [os.path.relpath(path) for path in files]
        return []

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for path in self.images:
            index[key_of(stem_of(path))].append(path)
        return index

    @cached_property
    def _by_place(self) -> dict[tuple[object, str], list[str]]:
        """Images by stem and home, and by stem and folder name, for where many folders number their images alike."""
        index: dict[tuple[object, str], list[str]] = defaultdict(list)
        for stem, paths in self._by_stem.items():
            for path in paths:
                for place in (self._home(folder_of(path)), *_parts(path)[-2:-1]):
                    index[place, stem].append(path)
        return index

    def has_namesake(self, label: str) -> bool:
        return key_of(stem_of(label)) in self._by_stem

    def namesake(self, label: str, names: Sequence[str] = ()) -> str | None:
        """The image that is called as the file `label` is. `names`, from inside the file, settle a tie."""
        stem, name = stem_of(label), names[0].replace("\\", "/") if names else ""
        if name and not os.path.isabs(name) and stem_of(name) == stem and (path := self._at(name, label)):
            return path
        return self.called(stem_of(stem) if is_image(stem) else stem, label, name.rpartition("/")[2] or stem)

    def _at(self, name: str, label: str) -> str | None:
        # Two slashes start a network path on Windows, which a label file must not make us visit.
        if name.startswith("//"):
            return None
        way, slash, last = name.rpartition("/")
        path = self._folder_at(self.image_folder or folder_of(label), way + slash) + last
        return path if path in self._listed or (is_image(path) and os.path.isfile(path)) else None

    def _find_folder(self, start: str, way: str) -> str:
        """Where `way` leads from `start`, spelt as in `images` if it is there, so that one image has one path."""
        top, folder = os.path.join(self.image_folder or self.root, ""), os.path.join(start, way)
        whole_top, whole = (os.path.join(os.path.abspath(one), "") for one in (top, folder))
        if whole.startswith(whole_top):
            return top + whole.removeprefix(whole_top)
        return os.path.join(os.path.normpath(folder), "")

    @cached_property
    def _listed(self) -> set[str]:
        """Images that are known to be there without asking the file system."""
        return set() if self._files is None else set(self.images)

    def named(self, name: str, label: str) -> str | None:
        """The image that the file `label` calls `name`, which may be a path on another machine."""
        name = name.replace("\\", "/")
        if path := self._at(name, label):
            return path
        last = name.rpartition("/")[2]
        return self.called(stem_of(last) if is_image(last) else last, label, name)

    def called(self, stem: str, label: str, name: str = "") -> str | None:
        """Of the images with this stem, the one that best fits `name` and lies nearest to the file `label`."""
        candidates = self._by_stem.get(key_of(stem), [])
        if len(candidates) > 1:
            place = parts[-2] if len(parts := _parts(name)) > 1 else self._home(folder_of(label))
            candidates = self._by_place.get((place, key_of(stem)), candidates)
        if split := self.split_of(label):
            candidates = [path for path in candidates if self.split_of(path) in (split, None)]
        if len(candidates) < 2:
            return candidates[0] if candidates else None
        wanted, near, hint = _parts(name), _parts(folder_of(label)), split_in_name(label)

        def likeness(path: str) -> tuple[int, ...]:
            parts = _parts(path)
            return (
                _shared_end(parts, wanted),
                folder_of(path) == folder_of(label),
                _shared_end(parts[:-1], near),
                _shared_end(parts[-2::-1], near[::-1]),
                len(set(parts[:-1]) & {*near, hint}),
                any(map(_IMAGE_FOLDER.fullmatch, parts[-3:-1])),
                stem_of(path) == stem,
            )

        ranks = [likeness(path) for path in candidates]
        best = max(ranks)
        tied = [path for path, rank in zip(candidates, ranks, strict=True) if rank == best]
        if len(tied) > 1:
            raise ValueError(f"it could be for any of the images {some_of(tied)}: rename or move the others")
        return tied[0]
