"""Draws detections on an image: the box or contour, an arrow through the top edge, the class and the score."""

import io
import os
from functools import cache
from pathlib import Path
from zlib import crc32

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from fiddlehead.detections import Detections, Floats
from fiddlehead.errors import FiddleheadError
from fiddlehead.files import write_atomically
from fiddlehead.images import ImageSource, read_image
from fiddlehead.tables import printable

PICTURE_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".webp": "WEBP"}
PALETTE = (
    *("#00e5ff", "#ffd600", "#ff4fd8", "#76ff03", "#ff9100", "#8c9eff", "#1de9b6", "#ff6e6e"),
    *("#eeff41", "#d28bff", "#40b4ff", "#ffb8a0", "#b9f6ca"),
)


@cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def class_colour(name: str) -> str:
    """A class has the same colour in every picture."""
    return PALETTE[crc32(name.encode(errors="replace")) % len(PALETTE)]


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
    letters = font(max(11, round(8 * scale)))
    for one in found[::-1]:
        name = str(one.labels[0])
        ink = colour or class_colour(name)
        outline = one.contours[0] if one.contours and len(one.contours[0]) else one.corners[0]
        arrow = _arrow(one, width) if oriented and not one.contours else []
        _stroke(pen, [np.concatenate([outline, outline[:2]]), *arrow], ink, width)
        if captions:
            text = f"{printable(name[:40])} {one.scores[0]:.2f}" + (" mirrored" if one.mirrored[0] else "")
            _, _, right, bottom = pen.textbbox((0, 0), text, letters)
            x = max(0, min(one.boxes[0, 0] - right / 2, picture.width - right))
            ys = np.concatenate([outline, *arrow])[:, 1]
            y = ys.max() + width if ys.max() + width + bottom <= picture.height else ys.min() - 2 * width - bottom
            y = max(0, min(y, picture.height - bottom))
            pen.text((x, y), text, ink, letters, stroke_width=max(1, width // 2), stroke_fill="black")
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
