"""Pictures of a words model's steps, like the paper's figures."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from fiddlehead import _core
from fiddlehead.images import Pixels
from fiddlehead.words.keypoints import Keypoints
from fiddlehead.words.voting import MASK_THRESHOLD

ON_OBJECT, ON_BACKGROUND, BOX = "#00ff40", "#ff3030", "#ffff00"


def draw_votes(probabilities: NDArray[np.float32]) -> Image.Image:
    """Brighter where there are more votes. The mask is what is brighter than mid-grey."""
    return Image.fromarray(np.rint(probabilities * 255).astype(np.uint8))


def draw_keypoints(pixels: Pixels, keypoints: Keypoints, probabilities: NDArray[np.float32]) -> Image.Image:
    """A circle of each keypoint's size, green inside the mask and red outside it, and a yellow box round each blob."""
    picture = Image.fromarray(pixels).convert("RGB")
    pen = ImageDraw.Draw(picture)
    inside = keypoints.read(probabilities) >= MASK_THRESHOLD
    for (x, y), radius, green in zip(keypoints.points.tolist(), (keypoints.sizes / 2).tolist(), inside, strict=True):
        pen.ellipse((x - radius, y - radius, x + radius, y + radius), outline=ON_OBJECT if green else ON_BACKGROUND)
    for _, (_, (x, y, width, height, _)) in _core.blobs(probabilities, MASK_THRESHOLD, False):
        pen.rectangle((x - width / 2, y - height / 2, x + width / 2 - 1, y + height / 2 - 1), outline=BOX, width=3)
    return picture
