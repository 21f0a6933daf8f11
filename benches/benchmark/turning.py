"""Turns and scales labelled images."""

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

import fiddlehead as fh


def turn_matrix(source: ArrayLike, target: ArrayLike, angle: float, scale: float = 1) -> np.ndarray:
    """The 2×3 map that turns clockwise by `angle` about `source`, scales, and moves `source` to `target`."""
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    linear = scale * np.array([[cos, -sin], [sin, cos]])
    return np.column_stack([linear, np.asarray(target) - linear @ source])


def turned(sample: fh.Sample, angle: float) -> fh.Sample:
    """Turned clockwise, on a canvas of the image's mean colour that holds all of it."""
    image = Image.fromarray(sample.image).convert("RGB")
    mean = tuple(int(value) for value in np.mean(image, axis=(0, 1)))
    canvas = image.rotate(-angle, Image.Resampling.BICUBIC, expand=True, fillcolor=mean)
    matrix = turn_matrix(np.array(image.size) / 2, np.array(canvas.size) / 2, angle)
    boxes = sample.objects.boxes.copy()
    boxes[:, :2] = boxes[:, :2] @ matrix[:, :2].T + matrix[:, 2]
    boxes[:, 4] = (boxes[:, 4] + angle) % 360
    return fh.Sample(np.asarray(canvas), sample.objects.replace(boxes=boxes))


def shrunk(sample: fh.Sample, width: int) -> fh.Sample:
    image = Image.fromarray(sample.image)
    scale = width / image.width
    small = image.resize((width, round(image.height * scale)), Image.Resampling.LANCZOS)
    return fh.Sample(np.asarray(small), sample.objects.replace(boxes=sample.objects.boxes * [*[scale] * 4, 1]))
