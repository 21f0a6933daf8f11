"""What every format's writer is built on. Each takes one image's detections at a time."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import ClassVar, Self, TextIO

from fiddlehead.detections import FLAGS, Detections
from fiddlehead.errors import FiddleheadError
from fiddlehead.files import check_writable, make_folder, prepare_folder, replacing, write_atomically, writing_to
from fiddlehead.phrases import counted, some_of

Destination = str | os.PathLike[str] | TextIO
DECIMALS = 3
SCORE_DECIMALS = 6
_WAY_OUT = "write somewhere else, or ask to overwrite (--overwrite)"


@dataclass(frozen=True)
class Result:
    """One image's detections."""

    image: str
    name: str
    """The image's name in the output, with forward slashes. That of a video's frame has the frame's number in it."""
    frame: int | None
    width: int
    height: int
    found: Detections

    @property
    def labels(self) -> list[str]:
        return list(self.found.labels.tolist())

    @property
    def scores(self) -> list[float]:
        return list(self.found.scores.round(SCORE_DECIMALS).tolist())

    @property
    def boxes(self) -> list[list[float]]:
        boxes = self.found.boxes.round(DECIMALS)
        boxes[:, 4] %= 360
        return list(boxes.tolist())

    @property
    def corners(self) -> list[list[list[float]]]:
        return list(self.found.corners.round(DECIMALS).tolist())

    @property
    def flags(self) -> list[dict[str, bool]]:
        columns = (getattr(self.found, name).tolist() for name in FLAGS)
        return [dict(zip(FLAGS, row, strict=True)) for row in zip(*columns, strict=True)]

    def path_from(self, folder: Path | None) -> str:
        """The way to the image from the folder that the labels are in."""
        if self.frame is not None:
            return self.name
        try:
            image = Path(self.image)
            way = os.path.relpath(image.parent.resolve() / image.name, (folder or Path()).resolve())
            return PurePath(way).as_posix()
        except ValueError:  # Windows has no way from one drive to another
            return self.image


class Writer(ABC):
    """A context manager. What was written before an error or an interruption is kept, as a valid file."""

    def __init__(self, classes: Sequence[str], overwrite: bool) -> None:
        self.classes = list(classes)
        self.overwrite = overwrite
        for name in self.classes:
            self.check_class(name)

    def check_class(self, name: str) -> None:  # noqa: B027
        """Refuses a class name that the format cannot hold."""

    def check(self, names: Iterable[str | os.PathLike[str]]) -> None:  # noqa: B027
        """Refuses now, and all at once, the images whose labels could not be written later."""

    def write(
        self,
        image: str | os.PathLike[str],
        size: tuple[int, int],
        found: Detections,
        name: str | os.PathLike[str] | None = None,
        frame: int | None = None,
    ) -> None:
        """`size` is the image's width and height, and `name` its path within the input folder."""
        inner = PurePath(name or PurePath(image).name)
        if frame is not None:
            inner = inner.with_name(f"{inner.stem}_{frame:06}.png")
        if unknown := set(found.labels.tolist()).difference(self.classes):
            raise FiddleheadError(f"{image}: {some_of(sorted(unknown))} is not among the classes being written")
        self.add(Result(os.fspath(image), inner.as_posix(), frame, int(size[0]), int(size[1]), found))

    @abstractmethod
    def add(self, result: Result) -> None: ...

    def close(self) -> None:  # noqa: B027
        """Completes the output."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class FolderWriter(Writer):
    """Writes a file for each image."""

    suffix: ClassVar[str]
    reserved: ClassVar[tuple[str, ...]] = ()

    def __init__(self, out: Destination, classes: Sequence[str], overwrite: bool) -> None:
        super().__init__(classes, overwrite)
        if not isinstance(out, str | os.PathLike):
            raise FiddleheadError("this format has a file for each image, so it needs a folder to write to (-o)")
        self.folder = Path(out)
        with writing_to(out):
            if self.folder.is_file():
                raise FiddleheadError(f"{out}: is a file, but this format needs a folder, with a file for each image")
        prepare_folder(self.folder)
        self._owners = {(self.folder / name).as_posix().casefold(): name for name in self.reserved}

    @abstractmethod
    def text(self, result: Result, target: Path) -> str:
        """The content of one image's file."""

    def check(self, names: Iterable[str | os.PathLike[str]]) -> None:
        self._claim(names, dict(self._owners))

    def add(self, result: Result) -> None:
        [target] = self._claim([result.name], self._owners)
        content = self.text(result, target).encode()
        make_folder(target.parent)
        write_atomically(target, content, durable=False)

    def _claim(self, names: Iterable[str | os.PathLike[str]], owners: dict[str, str]) -> list[Path]:
        targets, faults, existing = [], [], []
        for name in map(PurePath, names):
            if name.anchor or ".." in name.parts or not name.name:
                raise FiddleheadError(f"{name}: its labels would be written outside {self.folder}")
            targets.append(target := self.folder / name.with_suffix(self.suffix))
            # Many file systems tell no case apart.
            if (key := target.as_posix().casefold()) in owners:
                faults.append(f"{target}: would serve both {owners[key]} and {name}: rename one")
            elif not self.overwrite and os.path.lexists(target):
                existing.append(str(target))
            owners[key] = str(name)
        if existing:
            faults.append(f"{counted(len(existing), 'label file')} would be lost ({some_of(existing)}): {_WAY_OUT}")
        if faults:
            raise FiddleheadError("\n".join(faults))
        return targets


class FileWriter(Writer):
    """Writes one file for all the images, which takes its name only when it is complete, or an open stream."""

    def __init__(self, out: Destination, classes: Sequence[str], overwrite: bool) -> None:
        super().__init__(classes, overwrite)
        self.folder: Path | None = None
        self.count = 0
        self._out = out
        self._closed = False
        self._files = ExitStack()
        self._emit: Callable[[str], object]
        if isinstance(out, str | os.PathLike):
            check_writable(out)
            if not overwrite and Path(out).exists():
                raise FiddleheadError(f"{out}: exists already: {_WAY_OUT}")
            self.folder = Path(out).parent
            file = self._files.enter_context(replacing(out))
            self._emit = lambda text: file.write(text.encode(errors="surrogateescape"))
        else:
            self._emit = lambda text: (out.write(text), out.flush())

    def head(self) -> str:
        return ""

    @abstractmethod
    def entry(self, result: Result) -> str:
        """The text for one image."""

    def tail(self) -> Iterable[str]:
        return ()

    def add(self, result: Result) -> None:
        text = ("" if self.count else self.head()) + self.entry(result)
        with writing_to(getattr(self._out, "name", "the output") if self.folder is None else str(self._out)):
            self._emit(text)
        self.count += 1

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        with self._files:
            self._emit("" if self.count else self.head())
            for text in self.tail():
                self._emit(text)

    def __exit__(self, kind: object = None, error: object = None, trace: object = None, *_: object) -> None:
        # A run that failed before its first image must not put an empty file in the place of a full one.
        if isinstance(error, BaseException) and not self.count:
            self._closed = True
            self._files.__exit__(type(error), error, error.__traceback__)
        self.close()
