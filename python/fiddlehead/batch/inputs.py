"""Expands files, folders and globs into the files to search."""

import glob
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from fiddlehead.batch.video import VIDEO_SUFFIXES
from fiddlehead.decoding import IMAGE_SUFFIXES
from fiddlehead.errors import FiddleheadError, ImageError
from fiddlehead.files import list_files


@dataclass(frozen=True)
class Input:
    path: Path
    name: str
    """The path below the folder that was given, which outputs are named after."""
    error: FiddleheadError | None = None
    """Why a path or a pattern gave nothing to search."""


def expand(given: str | os.PathLike[str]) -> list[Input]:
    """The images and videos that one path or glob stands for, sorted."""
    path = Path(given)
    try:
        return _files(path)
    except OSError as error:
        return [Input(path, path.name, ImageError(f"{path}: cannot be read: {error.strerror}"))]
    except FiddleheadError as error:
        return [Input(path, path.name, error)]


def _files(path: Path) -> list[Input]:
    if path.is_dir():
        files = [Input(file, file.relative_to(path).as_posix()) for file in _searchable(list_files(path))]
    # A name such as "scan [2].png" is a file first, and a pattern only where there is none.
    elif path.exists():
        return [Input(path, path.name)]
    elif glob.escape(str(path)) == str(path):
        raise ImageError(f"{path}: no such file or folder")
    else:
        matches = sorted(glob.glob(str(path), recursive=True))  # noqa: PTH207 (pathlib takes no absolute pattern)
        found = (file for match in matches for file in (list_files(match) if Path(match).is_dir() else [match]))
        files = [Input(file, file.name) for file in _searchable(dict.fromkeys(found))]
    if not files:
        raise ImageError(f"{path}: there are no images or videos there")
    return files


def expand_all(given: Iterable[str | os.PathLike[str]]) -> list[Input]:
    """Each file once, in the order given. Where two would share a name, all are named from their common folder."""
    by_path: dict[str, Input] = {}
    for one in (one for path in given for one in expand(path)):
        by_path.setdefault(os.path.abspath(one.path), one)  # noqa: PTH100 (a link keeps its own name)
    files = {path: one for path, one in by_path.items() if not one.error}
    if len({one.name for one in files.values()}) < len(files):
        root = os.path.commonpath(list(files))
        by_path |= {path: replace(one, name=Path(path).relative_to(root).as_posix()) for path, one in files.items()}
    return list(by_path.values())


def _searchable(files: Iterable[str]) -> list[Path]:
    suffixes = {*IMAGE_SUFFIXES, *VIDEO_SUFFIXES}
    return [file for file in map(Path, files) if file.suffix.lower() in suffixes]
