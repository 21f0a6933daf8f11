"""Reads and writes video through PyAV."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import Image

from fiddlehead.errors import ImageError
from fiddlehead.extras import require
from fiddlehead.images import Pixels
from fiddlehead.phrases import counted

VIDEO_SUFFIXES = (".avi", ".flv", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".webm", ".wmv")
TICK = Fraction(1, 90_000)
USUAL_RATE = 25
DURATION_SLACK = 1.0


@dataclass(frozen=True)
class Frame:
    pixels: Pixels
    seconds: float
    """Since the first frame."""
    done: float
    """How much of the file has been read, from 0 to 1."""


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def read_frames(path: Path) -> Iterator[Frame]:
    """Each frame, the right way up. A damaged file raises `ImageError` after its good frames."""
    av = require("av", "video")
    count, start = 0, None
    try:
        # FFmpeg would take a relative name with a colon in it for an address.
        with av.open(str(path.absolute())) as container:
            stream = container.streams.best("video")
            if stream is None or stream.codec_context is None:
                raise ImageError(f"{path}: holds no video that can be decoded")
            duration = (container.duration or 0) / av.time_base
            for frame in _decoded(path, container, stream, duration):
                time = count / float(stream.guessed_rate or USUAL_RATE) if frame.time is None else frame.time
                start = time if start is None else start
                # Phones store the sensor's picture and the turn that shows it upright.
                pixels = np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90))
                count += 1
                yield Frame(np.ascontiguousarray(pixels), time - start, min((time - start) / (duration or np.inf), 1))
    except av.FFmpegError as error:
        place = f" after frame {count - 1}" if count else ""
        raise ImageError(f"{path}: cannot be read{place}: {error.strerror}") from error
    if not count:
        raise ImageError(f"{path}: holds no frames")


def _decoded(path: Path, container: Any, stream: Any, duration: float) -> Iterator[Any]:
    """Every frame that can be decoded, then an error if any is missing."""
    invalid = require("av", "video").InvalidDataError
    end, damaged = None, 0
    # Sound may go on after the last frame, so every stream counts towards the end.
    for packet in container.demux():
        if packet.pts is not None:
            end = max(end or 0, float((packet.pts + (packet.duration or 0)) * packet.time_base))
        if packet.stream.index == stream.index:
            try:
                yield from packet.decode()
            except invalid:
                damaged += 1
    if damaged:
        raise ImageError(f"{path}: is damaged: {counted(damaged, 'frame')} could not be decoded")
    # FFmpeg takes a file that is cut short for one that has ended.
    if end is not None and end + DURATION_SLACK < duration:
        raise ImageError(f"{path}: is cut short: it ends after {end:.1f} of its {duration:.1f} seconds")


class VideoWriter:
    """Writes pictures as H.264 in an MP4 file, each at its own time."""

    def __init__(self, file: BinaryIO, size: tuple[int, int]) -> None:
        self._av = require("av", "video")
        self._container = self._av.open(file, "w", format="mp4")
        self._stream = self._container.add_stream("libx264", options={"preset": "veryfast", "crf": "20"})
        codec = self._stream.codec_context
        # The colour planes have half the resolution, so both sides must be even.
        codec.width, codec.height = (side + side % 2 for side in size)
        codec.pix_fmt = "yuv420p"
        self._stream.time_base = codec.time_base = TICK
        self._last = -1

    def write(self, picture: Image.Image, seconds: float) -> None:
        frame = self._av.VideoFrame.from_image(picture)
        self._last = max(self._last + 1, round(seconds / TICK))
        frame.pts, frame.time_base = self._last, TICK
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        with self._container:
            self._container.mux(self._stream.encode())
