"""The report's pictures: close-ups of mistakes, and masks."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Sequence
from html import escape

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from fiddlehead import _core
from fiddlehead.detections import Detections
from fiddlehead.evaluation.mistakes import Mistake
from fiddlehead.evaluation.results import ImageMatches
from fiddlehead.evaluation.run import Segmenter
from fiddlehead.images import Pixels
from fiddlehead.report.drawing import draw_detections, encoded
from fiddlehead.tables import printable

MISTAKES_SHOWN = 24
MASKS_SHOWN = 12
CLOSE_UP = 240
OVERLAP_SHOWN = 0.05
CONTEXT = 1.6
MASK_SIDE = 480
LABEL_COLOUR, DETECTION_COLOUR = "#76ff03", "#ff4fd8"
# Indexed by twice "labelled" plus "marked".
MASK_TINTS = np.array([(0, 0, 0), (255, 79, 216), (255, 214, 0), (0, 229, 255)])


def _figure(picture: Image.Image, *lines: str) -> str:
    source = b64encode(encoded(picture, "JPEG")).decode()
    texts = [escape(printable(line)) for line in lines]
    return (
        f'<figure><img src="data:image/jpeg;base64,{source}" alt="{texts[0]}">'
        f"<figcaption>{'<br>'.join(texts)}</figcaption></figure>"
    )


def _name(images: Sequence[ImageMatches], number: int) -> str:
    path = images[number].sample.path
    return path.name if path else f"image {number}"


def _close_up(pixels: Pixels, image: ImageMatches, subject: Detections, *, oriented: bool) -> Image.Image:
    centre, side = subject.boxes[0, :2], CONTEXT * max(*subject.boxes[0, 2:4], 8)
    (view,) = Detections(boxes=[*centre, side, side, 0]).crops(pixels, size=(CLOSE_UP, CLOSE_UP))
    picture = Image.fromarray(view)
    for shown, colour in ((image.objects, LABEL_COLOUR), (image.found[image.accepted], DETECTION_COLOUR)):
        near = shown[_core.iou(subject.boxes, shown.boxes)[0] >= OVERLAP_SHOWN]
        boxes = (near.boxes - [*(centre - side / 2), 0, 0, 0]) * [*[CLOSE_UP / side] * 4, 1]
        moved = Detections(boxes=boxes)
        picture = draw_detections(picture, moved, oriented=oriented, colour=colour, captions=False, width=2)
    return picture


def mistake_gallery(
    mistakes: Sequence[Mistake], images: Sequence[ImageMatches], white: float | None, *, oriented: bool
) -> str:
    """The first of `mistakes`, each in close-up with the labels and the detections that overlap it."""
    ranks = defaultdict(list)
    for rank, mistake in enumerate(mistakes[:MISTAKES_SHOWN]):
        ranks[mistake.image].append(rank)
    figures = {}
    for number in ranks:
        pixels = images[number].sample.read(white)
        for rank in ranks[number]:
            subject = mistakes[rank].subject
            place = f"{_name(images, number)} at ({subject.boxes[0, 0]:.0f}, {subject.boxes[0, 1]:.0f})"
            picture = _close_up(pixels, images[number], subject, oriented=oriented)
            figures[rank] = _figure(picture, f"{subject.labels[0]}: {mistakes[rank].cause}", place)
    return f'<div class="gallery">{"".join(figures[rank] for rank in sorted(figures))}</div>'


def _within(objects: Detections, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    canvas = Image.new("1", (shape[1], shape[0]))
    for corners in objects.corners:
        ImageDraw.Draw(canvas).polygon(corners.ravel().tolist(), 1)
    return np.asarray(canvas)


def mask_gallery(model: Segmenter, images: Sequence[ImageMatches], white: float | None) -> str:
    """Masks of images from all over the data, tinted by whether they agree with the labelled ones."""
    figures = []
    for number in np.linspace(0, len(images) - 1, min(MASKS_SHOWN, len(images))).round().astype(int):
        sample = images[number].sample
        pixels, truth = sample.read(white), sample.mask
        if not pixels.size:
            continue
        marked = model.segment(pixels) >= model.mask_threshold
        labelled = truth > 0 if truth is not None else marked & _within(sample.objects, marked.shape)
        picture = Image.fromarray(pixels).convert("RGB")
        picture.thumbnail((MASK_SIDE, MASK_SIDE))
        cases = Image.fromarray(np.uint8(2) * labelled + marked).resize(picture.size, Image.Resampling.NEAREST)
        tint = Image.fromarray(MASK_TINTS[np.asarray(cases)].astype(np.uint8))
        figures.append(_figure(Image.blend(picture, tint, 0.4), _name(images, number)))
    return f'<div class="gallery wide">{"".join(figures)}</div>'
