"""Draws cluttered scenes with rigid parts at exactly known poses, for the demo, tests and benchmarks.

A part is a signed distance function in its own frame, in units of its height. Each pixel is covered by how far its
centre lies inside the edge, so a part's position and angle hold to a small fraction of a pixel.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from fiddlehead.datasets import Sample
from fiddlehead.detections import UNIT_CORNERS, Detections, Floats
from fiddlehead.images import Pixels

PIXELS_PER_DISTRACTOR = 4000
PLACING_ATTEMPTS = 50


def _disc(x: Floats, y: Floats, cx: float, cy: float, radius: float) -> Floats:
    return np.asarray(np.hypot(x - cx, y - cy) - radius)


def _bar(x: Floats, y: Floats, left: float, top: float, right: float, bottom: float, radius: float = 0.03) -> Floats:
    across, down = np.maximum(left - x, x - right) + radius, np.maximum(top - y, y - bottom) + radius
    outside = np.hypot(np.maximum(across, 0), np.maximum(down, 0))
    return np.asarray(outside + np.minimum(np.maximum(across, down), 0) - radius)


def _cut(solids: list[Floats], holes: list[Floats]) -> Floats:
    return np.asarray(np.maximum(np.min(solids, axis=0), -np.min(holes, axis=0)))


def _key(x: Floats, y: Floats) -> Floats:
    bow, shank = _disc(x, y, 0, -0.24, 0.26), _bar(x, y, -0.11, -0.1, 0.05, 0.5)
    teeth = [_bar(x, y, 0, 0.14, 0.19, 0.25), _bar(x, y, 0, 0.35, 0.26, 0.5)]
    return _cut([bow, shank, *teeth], [_disc(x, y, 0, -0.28, 0.11)])


def _bracket(x: Floats, y: Floats) -> Floats:
    arms = [_bar(x, y, -0.35, -0.5, -0.03, 0.5, 0.08), _bar(x, y, -0.35, 0.16, 0.35, 0.5)]
    holes = [_bar(x, y, -0.25, -0.38, -0.13, 0, 0.06), _disc(x, y, 0.17, 0.33, 0.08)]
    return _cut(arms, holes)


@dataclass(frozen=True)
class Part:
    """A flat shape that fills its box and looks different at every turn and in a mirror."""

    aspect: float
    """Width over height."""
    distance: Callable[[Floats, Floats], Floats]


PARTS = {"key": Part(0.52, _key), "bracket": Part(0.7, _bracket)}


def _clutter(random: np.random.Generator, size: tuple[int, int], reach: float) -> Pixels:
    """An unevenly lit table, strewn with rings, bars and discs of the parts' own size and colours."""
    tones = random.uniform(50, 110) + random.uniform(-25, 25, (4, 5, 1)) + random.uniform(-10, 10, (4, 5, 3))
    table = Image.fromarray(tones.astype(np.uint8)).resize(size, Image.Resampling.BICUBIC)
    pen = ImageDraw.Draw(table)
    for _ in range(round(size[0] * size[1] / PIXELS_PER_DISTRACTOR * min(1, (64 / reach) ** 2))):
        centre, radius = random.uniform(0, size), reach * random.uniform(0.08, 0.45)
        colour = tuple(int(value) for value in random.uniform(35, 200) + random.uniform(-30, 30, 3))
        bounds = [*(centre - radius), *(centre + radius)]
        match random.integers(4):
            case 0:
                pen.ellipse(bounds, outline=colour, width=max(1, round(radius * random.uniform(0.2, 0.7))))
            case 1:
                pen.regular_polygon((*centre, radius), int(random.integers(3, 7)), random.uniform(0, 360), colour)
            case _:
                half = random.normal(0, reach / 2.5, 2)
                pen.line([*(centre - half), *(centre + half)], colour, max(1, round(radius / 2)))
    return np.array(table)


def _scatter(
    random: np.random.Generator, size: tuple[int, int], count: int, sizes: tuple[float, float], parts: Sequence[str]
) -> Detections:
    """Up to `count` poses, whole within the image and clear of each other."""
    boxes: list[list[float]] = []
    labels = []
    circles = np.empty((0, 3))
    for _ in range(count * PLACING_ATTEMPTS):
        if len(boxes) == count:
            break
        name = parts[len(boxes) % len(parts)]
        height = random.uniform(*sizes) / np.sqrt(PARTS[name].aspect)
        radius = height * np.hypot(1, PARTS[name].aspect) / 2
        centre = radius + random.uniform(size=2) * (np.array(size) - 2 * radius)
        if 2 * radius <= min(size) and (np.hypot(*(circles[:, :2] - centre).T) > circles[:, 2] + radius).all():
            circles = np.vstack([circles, [*centre, radius]])
            boxes.append([*centre, height * PARTS[name].aspect, height, random.uniform(0, 360)])
            labels.append(name)
    return Detections(boxes=boxes, labels=labels)


def _paint(canvas: Pixels, one: Detections, colour: Floats) -> tuple[tuple[slice, slice], NDArray[np.bool_]]:
    """Draws one part, and returns the window of the canvas that it lies in and its pixels there."""
    cx, cy, width, height, angle = one.boxes[0]
    reach = one.to_image(UNIT_CORNERS * [width + 4, height + 4])[0]
    (left, top), (right, bottom) = np.clip([reach.min(axis=0), reach.max(axis=0)], 0, canvas.shape[1::-1]).astype(int)
    rows, columns = np.ogrid[top:bottom, left:right]
    own = (columns + 0.5 - cx + 1j * (rows + 0.5 - cy)) * np.exp(-1j * np.radians(angle))
    part = PARTS[str(one.labels[0])]
    side = -1 if one.mirrored[0] else 1
    depth = -part.distance(side * own.real / width * part.aspect, own.imag / height)
    cover = np.clip(depth * height + 0.5, 0, 1)[..., None]
    bevel = 0.8 + 0.2 * np.clip(depth / 0.04, 0, 1)[..., None]
    window = np.s_[top:bottom, left:right]
    canvas[window] = np.rint(canvas[window] * (1 - cover) + colour * bevel * cover)
    return window, depth > 0


def scene(
    seed: int,
    *,
    size: tuple[int, int] = (640, 480),
    count: int = 5,
    sizes: tuple[float, float] = (44, 72),
    parts: Sequence[str] = ("key",),
    objects: Detections | None = None,
    noise: float = 4.0,
    masked: bool = False,
) -> Sample:
    """An RGB image of `size` (width, height), labelled exactly, with a mask if `masked`.

    It holds `objects`, whose labels are names in `PARTS`, or else as many of `count` random `parts` as fit, each with a
    √(width·height) within `sizes`. `noise` is the sensor's standard deviation in grey levels.
    """
    random = np.random.default_rng(seed)
    if objects is None:
        objects = _scatter(random, size, count, sizes, parts)
    canvas = _clutter(random, size, float(objects.sizes.mean()) if len(objects) else sizes[1])
    mask = np.zeros(canvas.shape[:2], np.int32) if masked else None
    for number, one in enumerate(objects, 1):
        window, inside = _paint(canvas, one, random.uniform(170, 225) + random.uniform(-25, 25, 3))
        if mask is not None:
            mask[window][inside] = number
    # Strips keep the floats small beside a very large image.
    for strip in np.array_split(canvas, 1 + canvas.size // 2**22):
        strip[:] = np.clip(np.rint(strip + noise * random.standard_normal(strip.shape, np.float32)), 0, 255)
    return Sample(canvas, objects, mask=mask)
