"""Draws detections on an image: the box or contour, an arrow through the top edge, the class and the score."""

import io
import os
from functools import cache
from itertools import cycle
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from fiddlehead.detections import Detections, Floats
from fiddlehead.errors import FiddleheadError
from fiddlehead.files import write_atomically
from fiddlehead.images import ImageSource, read_image
from fiddlehead.tables import printable

PICTURE_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".webp": "WEBP"}
CAPTION_GRID = 4
PALETTE = (
    *("#00e5ff", "#ffd600", "#ff4fd8", "#76ff03", "#ff9100", "#8c9eff", "#1de9b6", "#ff6e6e"),
    *("#eeff41", "#d28bff", "#40b4ff", "#ffb8a0", "#b9f6ca"),
)


@cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def _stroke(pen: ImageDraw.ImageDraw, lines: list[Floats], colour: str, width: int) -> None:
    # A dark edge keeps a line visible on any background. Pillow's origin is the first pixel's centre.
    for fill, thickness in (("black", width + 2), (colour, width)):
        for points in lines:
            pen.line(np.rint(points - 0.5).ravel().tolist(), fill, thickness, joint="curve")


def _arrow(one: Detections, width: int) -> list[Floats]:
    head = float(np.clip(one.sizes[0] / 8, 2 * width, 5 * width))
    tip = -one.boxes[0, 3] / 2 - 2 * head
    shaft, barbs = [(0, 0), (0, tip)], [(-0.7 * head, tip + head), (0, tip), (0.7 * head, tip + head)]
    return [one.to_image(shaft)[0], one.to_image(barbs)[0]]


def _caption(
    picture: Image.Image, found: Detections, spans: list[tuple[float, float]], inks: dict[str, str], size: int
) -> None:
    """Writes each caption under its object's `span` of rows, or over it, unless an earlier caption is there."""
    pen = ImageDraw.Draw(picture)
    taken = np.zeros((picture.height // CAPTION_GRID + 1, picture.width // CAPTION_GRID + 1), bool)
    for row, (top, bottom) in enumerate(spans):
        name = str(found.labels[row])
        text = f"{printable(name[:40])} {found.scores[row]:.2f}" + (" mirrored" if found.mirrored[row] else "")
        length, height = int(font(size).getlength(text)), round(1.2 * size)
        x = max(0, int(min(found.boxes[row, 0] - length / 2, picture.width - length)))
        y = int(np.clip(bottom if bottom + height <= picture.height else top - height, 0, picture.height))
        place = taken[
            y // CAPTION_GRID : (y + height) // CAPTION_GRID + 1, x // CAPTION_GRID : (x + length) // CAPTION_GRID + 1
        ]
        if not place.any():
            place[:] = True
            pen.text((x, y), text, inks[name], font(size), stroke_width=max(1, size // 14), stroke_fill="black")


def draw_detections(
    image: ImageSource,
    found: Detections,
    *,
    oriented: bool = True,
    colour: str | None = None,
    captions: bool = True,
    width: int | None = None,
) -> Image.Image:
    """A copy of `image` with `found` drawn on it. Arrows are left out for contours, and unless `oriented`."""
    picture = Image.fromarray(read_image(image)).convert("RGB")
    pen = ImageDraw.Draw(picture)
    # Lines and letters follow the image's size, unless they would then bury small objects.
    scale = min(max(picture.size) / 550, float(np.median(found.sizes)) / 25 if len(found) else 1)
    width = width or max(1, round(scale))
    # Colours count along every class that could occur, so they hold from frame to frame.
    inks = dict(zip(found.class_names(), cycle([colour] if colour else PALETTE)))
    spans = []
    for one in found:
        outline = one.contours[0] if one.contours and len(one.contours[0]) else one.corners[0]
        arrow = _arrow(one, width) if oriented and not one.contours else []
        _stroke(pen, [np.concatenate([outline, outline[:2]]), *arrow], inks[one.labels[0]], width)
        ys = np.concatenate([outline, *arrow])[:, 1]
        spans.append((ys.min() - 2 * width, ys.max() + width))
    if captions:
        _caption(picture, found, spans, inks, max(11, round(8 * scale)))
    return picture


def picture_format(path: str | os.PathLike[str]) -> str:
    """The name of the image format that the path's suffix asks for."""
    if (name := PICTURE_FORMATS.get(Path(path).suffix.lower())) is None:
        raise FiddleheadError(f"{path}: a picture's name must end in {', '.join(PICTURE_FORMATS)}")
    return name


def encoded(picture: Image.Image, format: str) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, format, quality=88)
    return buffer.getvalue()


def save_picture(picture: Image.Image, path: str | os.PathLike[str]) -> None:
    write_atomically(path, encoded(picture, picture_format(path)))
