"""Pictures made of captioned tiles: a dataset's objects turned upright, and where a model's ferns look."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from fiddlehead.classes import ClassInfo
from fiddlehead.datasets import Sample, white_level
from fiddlehead.detections import Detections
from fiddlehead.errors import DatasetError
from fiddlehead.images import Pixels
from fiddlehead.report.drawing import draw_detections, font
from fiddlehead.tables import printable

Tile = tuple[Image.Image, str]

SHEET_WIDTH = 1400
GAP = 8
CAPTION = 16
HEADING = 28
PAPER, INK = "#16191d", "#e8eaed"
CROP_SIDE = 128
CROPS_PER_CLASS = 30
CROPS_PER_SHEET = 600
FERN_SIDE = 260
# How much of a tile the box's longer side takes. The rest shows what the box leaves out.
BOX_SHARE = 0.72


@runtime_checkable
class Ferned(Protocol):
    """A model that has ferns."""

    class_info: dict[str, ClassInfo]

    def fern_layout(self, label: str) -> tuple[NDArray[np.floating], NDArray[np.floating]]: ...


def _sheet(groups: Mapping[str, Sequence[Tile]], side: int) -> Image.Image:
    """Square tiles in rows, each group under its heading."""
    columns = min(SHEET_WIDTH // (side + GAP), max(map(len, groups.values())))
    pitch = side + CAPTION + GAP
    heights = [HEADING + pitch * -(-len(tiles) // columns) for tiles in groups.values()]
    letters = font(15), font(11)
    width = max(columns * (side + GAP), *(min(SHEET_WIDTH, int(letters[0].getlength(title))) for title in groups))
    sheet = Image.new("RGB", (width + 2 * GAP, sum(heights)), PAPER)
    pen = ImageDraw.Draw(sheet)
    for top, (title, tiles) in zip(np.cumsum([0, *heights]).tolist(), groups.items(), strict=False):
        pen.text((GAP, top + 6), title, INK, letters[0])
        for index, (tile, caption) in enumerate(tiles):
            x, y = GAP + index % columns * (side + GAP), top + HEADING + index // columns * pitch
            sheet.paste(tile, (x, y))
            pen.text((x, y + side + 2), printable(caption)[-side // 7 :], INK, letters[1])
    return sheet


def _framed(pixels: Pixels, width: float, height: float, *, oriented: bool = True) -> Image.Image:
    """A square tile with an upright box of that shape in its middle."""
    side = len(pixels)
    scale = BOX_SHARE * side / max(width, height, 1e-9)
    box = Detections(boxes=[side / 2, side / 2, width * scale, height * scale, 0])
    return draw_detections(pixels, box, oriented=oriented, colour="#00e5ff", captions=False)


def _upright(pixels: Pixels, one: Detections) -> Image.Image:
    x, y, width, height, angle = one.boxes[0]
    side = max(width, height, 1) / BOX_SHARE
    (crop,) = Detections(boxes=[x, y, side, side, angle]).crops(pixels, size=(CROP_SIDE, CROP_SIDE))
    return _framed(crop, width, height)


def contact_sheet(samples: Sequence[Sample]) -> Image.Image:
    """Objects from all over a dataset, by class, turned upright by their labels. A misread angle shows at once."""
    places = defaultdict(list)
    for number, sample in enumerate(samples):
        for row, name in enumerate(sample.objects.labels.tolist()):
            places[name].append((number, row))
    if not places:
        raise DatasetError("there is no labelled object to draw")
    names = sorted(places)[:CROPS_PER_SHEET]
    most = min(CROPS_PER_CLASS, CROPS_PER_SHEET // len(names))
    wanted = defaultdict(list)
    for name in names:
        for index in np.linspace(0, len(places[name]) - 1, min(most, len(places[name]))).round().astype(int):
            number, row = places[name][index]
            wanted[number].append(row)
    tiles = defaultdict(list)
    white = white_level([samples[number] for number in wanted])
    for number, rows in sorted(wanted.items()):
        sample = samples[number]
        pixels = sample.read(white)
        for one in sample.objects[rows]:
            tiles[one.labels[0]].append((_upright(pixels, one), sample.path.name if sample.path else f"image {number}"))
    titles = {name: f"{printable(name)}: {len(tiles[name])} of {len(places[name])}" for name in names}
    return _sheet({titles[name]: tiles[name] for name in names}, CROP_SIDE)


def _attention(model: Ferned, info: ClassInfo) -> Image.Image:
    probes, weights = model.fern_layout(info.name)
    box = np.array([info.aspect, 1]) * BOX_SHARE * FERN_SIDE / max(info.aspect, 1)
    places = probes.reshape(-1, 2) * box + FERN_SIDE / 2
    across, down = np.exp(-(((np.arange(FERN_SIDE) + 0.5 - places.T[..., None]) / (FERN_SIDE / 32)) ** 2))
    heat = (down.T * np.repeat(np.abs(weights), probes.shape[1])) @ across
    # Black through red and yellow to white.
    glow = np.clip(3 * heat[..., None] / (heat.max() or 1) - [0, 1, 2], 0, 1)
    return _framed((255 * glow).astype(np.uint8), info.aspect, 1, oriented=info.oriented)


def fern_sheet(model: Ferned) -> Image.Image:
    """For each class, where in the upright box the ferns' probes lie. Brighter places count for more."""
    tiles = [(_attention(model, info), name) for name, info in list(model.class_info.items())[:CROPS_PER_SHEET]]
    return _sheet({"Where the ferns look: brighter counts for more": tiles}, FERN_SIDE)
