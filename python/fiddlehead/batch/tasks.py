"""Turns each input into jobs that a thread or a distant worker can run."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fiddlehead.batch.inputs import Input
from fiddlehead.batch.video import is_video, read_frames
from fiddlehead.batch.workers import Job
from fiddlehead.detections import Detections
from fiddlehead.errors import FiddleheadError, ImageError
from fiddlehead.images import ImageSource, Pixels, image_size, read_image
from fiddlehead.model import Model
from fiddlehead.rasters import needs_windows
from fiddlehead.rasters.find import find_in_window, windows_of
from fiddlehead.rasters.tiff import Tiff
from fiddlehead.rasters.windows import Tiling, Window, split
from fiddlehead.search import Search


@dataclass(frozen=True, kw_only=True)
class Result:
    """What was found in one image, or in one frame of a video."""

    name: str
    """The path below the folder that was given, or an array's place among the inputs."""
    path: Path | None = None
    pixels: Pixels | None = field(default=None, repr=False)
    """Those of a frame or an array. An image file's are not kept."""
    size: tuple[int, int] = (0, 0)
    """Width and height."""
    frame: int | None = None
    seconds: float | None = None
    """The frame's time in its video."""
    error: FiddleheadError | None = None
    _found: Detections = field(default_factory=Detections, repr=False)

    @property
    def found(self) -> Detections:
        """Raises `error` if there is one, so that an unreadable image never passes for an empty one."""
        if self.error:
            raise self.error
        return self._found


@dataclass(frozen=True)
class Task:
    """The jobs of one image: one in all, or one for each of `windows`."""

    result: Result
    jobs: Sequence[Job] = ()
    windows: Sequence[Window] = ()
    done: float = 1
    """How much of its input is searched once this is."""


@dataclass(frozen=True)
class Planner:
    model: Model[Any]
    search: Search
    bgr: bool
    remote: bool

    def tasks(self, source: Input | ImageSource, index: int) -> Iterator[Task]:
        """One for an image, and one for each frame of a video. A failure is a task with no jobs."""
        result = Result(name=source.name, path=source.path) if isinstance(source, Input) else Result(name=str(index))
        try:
            if not isinstance(source, Input):
                yield self._of_pixels(result, read_image(source, bgr=self.bgr, white=self.model.white))
            elif source.error:
                raise source.error
            elif is_video(source.path):
                for number, frame in enumerate(read_frames(source.path)):
                    task = self._of_pixels(replace(result, frame=number, seconds=frame.seconds), frame.pixels)
                    yield replace(task, done=frame.done)
            elif needs_windows(source.path):
                tiff = Tiff(source.path, self.model.white)
                windows = windows_of(self.model, tiff, self.search)
                jobs = [partial(find_in_window, tiff, window) for window in windows]
                yield Task(replace(result, size=tiff.size), jobs, windows)
            else:
                size = image_size(source.path)
                file = _contents(source.path) if self.remote else source.path
                yield Task(replace(result, size=size), [partial(_find, file, self.search)])
        except FiddleheadError as error:
            yield Task(replace(result, error=error))

    def _of_pixels(self, result: Result, pixels: Pixels) -> Task:
        result = replace(result, pixels=pixels, size=(pixels.shape[1], pixels.shape[0]))
        if self.remote and self.search.max_size and isinstance(self.model, Tiling):
            windows = split(self.model, result.size, self.search)
            if len(windows) > 1:
                return Task(result, [partial(_find_in_crop, one, one.crop(pixels)) for one in windows], windows)
        return Task(result, [partial(_find, pixels, self.search)])


def _contents(path: Path) -> io.BytesIO:
    """The file itself, for workers that do not share this machine's disk."""
    try:
        file = io.BytesIO(path.read_bytes())
    except OSError as error:
        raise ImageError(f"{path}: cannot be read: {error.strerror}") from error
    file.name = str(path)
    return file


def _find(source: ImageSource, search: Search, model: Model[Any]) -> Detections:
    return model.find(read_image(source, white=model.white), search)


def _find_in_crop(window: Window, crop: Pixels, model: Model[Any]) -> Detections:
    return window.find(model, np.ascontiguousarray(crop))
