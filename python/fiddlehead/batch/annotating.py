"""Saves each input with its detections drawn on it: a picture for an image, and a video for a video."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np

from fiddlehead.batch.inputs import Input
from fiddlehead.batch.tasks import Result
from fiddlehead.batch.video import VideoWriter, is_video
from fiddlehead.detections import Detections
from fiddlehead.errors import FiddleheadError
from fiddlehead.files import make_folder, prepare_folder, replacing, writing_to
from fiddlehead.images import Pixels, read_image
from fiddlehead.model import Model
from fiddlehead.phrases import counted, some_of
from fiddlehead.rasters import needs_windows
from fiddlehead.rasters.tiff import Tiff
from fiddlehead.report.drawing import draw_detections, save_picture

OVERVIEW_SIDE = 8192
"""A larger TIFF is drawn reduced."""


class Annotator:
    def __init__(self, model: Model[Any], folder: Path, inputs: Sequence[Input], overwrite: bool) -> None:
        """Refuses now, all at once, the pictures that would take another file's place."""
        self._model, self._folder, self._inputs, self._overwrite = model, folder, inputs, overwrite
        self._video: VideoWriter | None = None
        self._open_files = ExitStack()
        self._originals: set[tuple[int, int]] | None = None
        targets = [self._target(one.name) for one in inputs]
        # Many file systems tell no case apart.
        uses = Counter(str(target).casefold() for target in targets)
        if shared := [str(target) for target in targets if uses[str(target).casefold()] > 1]:
            raise FiddleheadError(f"several inputs would be drawn to {some_of(shared)}: rename one")
        self._check_free(targets)
        prepare_folder(folder)

    def add(self, result: Result) -> None:
        target = self._target(result.name)
        if not result.frame:
            self.close()
            make_folder(target.parent)
        pixels, found = self._backdrop(result)
        oriented = any(info.oriented for info in self._model.class_info.values())
        picture = draw_detections(pixels, found, oriented=oriented)
        if result.seconds is not None:
            if self._video is None:
                file = self._open_files.enter_context(replacing(target))
                self._video = self._open_files.enter_context(closing(VideoWriter(file, picture.size)))
            with writing_to(target):
                self._video.write(picture, result.seconds)
            return
        figures = self._model.figures(pixels) if hasattr(self._model, "figures") else {}
        others = {target.with_suffix(f".{name}.png"): figure for name, figure in figures.items()}
        self._check_free(list(others))
        for path, image in {target: picture, **others}.items():
            save_picture(image, path)

    def close(self) -> None:
        """Completes the video being written, with the frames that it has."""
        self._video = None
        self._open_files.close()

    def _target(self, name: str) -> Path:
        path = self._folder / name
        usual = (".mp4",) if is_video(path) else (".png", ".jpg", ".jpeg")
        return path if path.suffix.lower() in usual else path.with_name(path.name + usual[0])

    def _check_free(self, targets: Sequence[Path]) -> None:
        existing = {str(target): identity for target in targets if (identity := _identity(target))}
        if not existing:
            return
        if self._originals is None:
            self._originals = {identity for one in self._inputs if (identity := _identity(one.path))}
        if originals := [target for target, identity in existing.items() if identity in self._originals]:
            raise FiddleheadError(f"--draw would overwrite the inputs ({some_of(originals)}): draw somewhere else")
        if not self._overwrite:
            raise FiddleheadError(
                f"--draw would replace {counted(len(existing), 'file')} ({some_of(list(existing))}): "
                "draw somewhere else, or ask to overwrite (--overwrite)"
            )

    def _backdrop(self, result: Result) -> tuple[Pixels, Detections]:
        if result.pixels is not None or result.path is None:
            return np.asarray(result.pixels), result.found
        if not needs_windows(result.path):
            return read_image(result.path, white=self._model.white), result.found
        shrink = -(-max(result.size) // OVERVIEW_SIDE)
        pixels, _ = Tiff(result.path, self._model.white).read((0, 0, *result.size), shrink)
        return pixels, result.found.replace(boxes=result.found.boxes / [shrink, shrink, shrink, shrink, 1])


def _identity(path: Path) -> tuple[int, int] | None:
    """The same for every name and link of one file, and None where there is no file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
