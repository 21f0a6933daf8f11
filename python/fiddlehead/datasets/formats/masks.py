"""Masks: images in which black is background, called as the images that they label.

A mask is in a folder such as `masks`, or has `mask` in its name. One with a number after that word, as in Graz-02's
`name.mask.0.png`, holds one object, and there green is a hidden part. In any other, each connected patch of one value
is an object.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from pathlib import PurePath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fiddlehead.datasets.documents import Document, read_lines
from fiddlehead.datasets.layout import Layout, file_name, folder_of, is_image, key_of, stem_of
from fiddlehead.datasets.page import Page
from fiddlehead.datasets.reading import Reading
from fiddlehead.datasets.regions import Runs, split_mask
from fiddlehead.decoding import open_image, turned
from fiddlehead.errors import DatasetError, FiddleheadError
from fiddlehead.images import read_header, read_values

_FOLDER = re.compile(r".*masks?|masks?[-_ ].*|segmentation.*|annotations?|labels?|gt|ground[-_ ]?truth|instances?")
_NAME = re.compile(r"(.+?)(?:[-_. ](?:mask|gt|seg|label)(?:[-_. ]?(\d+))?)", re.IGNORECASE)
_GREEN, _VOID_VALUE, _VOID_COLOUR = 0x00FF00, 255, 0xE0E0C0
MAX_OBJECTS = 100_000


def _mask_folder(path: str, layout: Layout) -> Sequence[str]:
    """The folders from the one of masks down to the file."""
    parts = layout.folders_of(path) if path.startswith(layout.root) else PurePath(path).parts[-3:-1]
    return next((parts[index:] for index, part in enumerate(parts) if _FOLDER.fullmatch(part.lower())), ())


def read(files: Sequence[str], reading: Reading) -> None:
    layout = reading.layout
    masks = [path for path in filter(is_image, files) if _mask_folder(path, layout) or _NAME.fullmatch(stem_of(path))]
    # VOC's layout has the same objects twice: once by class, and once one by one.
    if any("segmentationclass" in path.lower() for path in masks):
        masks = [path for path in masks if "segmentationobject" not in path.lower()]
    if not masks:
        return
    known = reading.state["masks"] = set(masks)
    photos = Layout(layout.root, [path for path in layout.images if path not in known], None)
    by_image: dict[str, list[str]] = defaultdict(list)

    def pair(mask: str) -> None:
        stem = match[1] if (match := _NAME.fullmatch(stem_of(mask))) else stem_of(mask)
        if image := next(
            filter(None, (photos.called(one, mask) for one in (stem, f"{stem}.image", stem_of(mask)))), None
        ):
            by_image[image].append(mask)
        else:
            reading.orphans[mask] = stem

    for mask in masks:
        reading.each(Document(mask), [mask], pair)
    names = _class_names(files) if by_image else {}
    for image, own in by_image.items():
        page = reading.page_of(image, Document(own[0]), _size_of(own[0]))
        for mask in sorted(own, key=lambda path: (len(path), path)):
            reading.each(Document(mask), [mask], _read_mask, page, names, reading)


def _size_of(mask: str) -> tuple[int, ...]:
    try:
        return read_header(mask)[:2]
    except FiddleheadError:
        return ()  # reading the mask reports it


def _class_names(files: Sequence[str]) -> dict[int, str]:
    """The class of each value, from a list of names or from CVAT's map of colours. A colour's key is 0xRRGGBB."""
    for path in files:
        if file_name(path).lower() in ("classes.txt", "class_names.txt"):
            names = [name for line in read_lines(path) if (name := line.strip()) and name != "__ignore__"]
            return dict(enumerate(names, 0 if names and "background" in key_of(names[0]) else 1))
        if file_name(path).lower() == "labelmap.txt":
            rows = filter(
                None, (re.match(r"([^#:][^:]*):(\d{1,3}),(\d{1,3}),(\d{1,3})", line) for line in read_lines(path))
            )
            return {-(int(row[2]) << 16 | int(row[3]) << 8 | int(row[4])): row[1] for row in rows}
    return {}


def _values(mask: str, by_colour: bool) -> NDArray[Any]:
    """One integer a pixel: a grey level, a palette index, or minus the colour's 0xRRGGBB. Background is 0."""
    orientation = read_header(mask).orientation
    with open_image(mask) as image:
        lossy = image.format == "JPEG"
        if image.mode == "P":
            indices = turned(np.asarray(image), orientation)
            palette = np.zeros((256, 3), np.int32)
            colours = np.reshape(image.getpalette() or [], (-1, 3))
            palette[: len(colours)] = colours
            return _packed(palette)[indices] if by_colour or palette[0].any() else indices
        if "A" in image.mode and (alpha := np.asarray(image.getchannel("A"))).min() == 0 < alpha.max():
            opaque = turned(alpha > 127, orientation)
        else:
            opaque = None
    values = read_values(mask)
    if lossy:
        return np.asarray((values if values.ndim == 2 else values.max(axis=2)) > 127)
    if values.ndim == 3:
        values = _packed(values.astype(np.int32)) if by_colour or (values != values[..., :1]).any() else values[..., 0]
    if opaque is not None:
        values = values * opaque if values[opaque].any() else opaque
    if values.dtype.kind == "f":
        return values > 0.5 if np.nanmax(values, initial=0) <= 1 else np.nan_to_num(values).clip(0, 2**30).astype(int)
    return values > 127 if _has_soft_edges(values) else values


def _packed(colours: NDArray[np.int32]) -> NDArray[Any]:
    return np.asarray(-(colours[..., 0] << 16 | colours[..., 1] << 8 | colours[..., 2]))


def _has_soft_edges(values: NDArray[Any]) -> bool:
    """Whether this is a white-on-black mask that was resized or drawn with smooth edges."""
    if values.dtype != np.uint8 or values.max() < 255:
        return False
    counts = np.bincount(values.ravel())
    return bool(np.count_nonzero(counts) > 6 and counts[128:255].any() and counts[255] == counts[1:].max())


def _read_mask(mask: str, page: Page, names: dict[int, str], reading: Reading) -> None:
    page.check_mask_size(*read_header(mask)[:2], whole=True)
    if not page.header:
        return
    folders = _mask_folder(mask, reading.layout)
    inner = [name for name in folders[1:] if name.lower() != reading.layout.split_of(mask)]
    own = PurePath(folder_of(str(page.image))).parts
    name = inner[0] if inner and inner[0] not in own else "object"
    match = _NAME.fullmatch(stem_of(mask))
    if match and match[2]:
        values = _values(mask, by_colour=True)
        if (visible := (values != 0) & (values != -_GREEN)).any():
            page.add_region(name, Runs.of_bitmap(visible))
        return
    values = _values(mask, by_colour=any(key < 0 for key in names))
    numbered = bool(folders) and re.search("instance|object", folders[0].lower()) is not None
    parts = list(islice(split_mask(values, connected=not numbered), MAX_OBJECTS + 1))
    if len(parts) > MAX_OBJECTS:
        raise DatasetError(f"has more than the limit of {MAX_OBJECTS:,} separate patches: is it a photograph?")
    present = {value for value, _ in parts}
    # Beside small class numbers, 255 is the usual mark for pixels that nobody decided on.
    has_void = len(present) > 1 and not present & set(range(100, _VOID_VALUE))
    for value, part in parts:
        if value not in names and (value == -_VOID_COLOUR or (value == _VOID_VALUE and has_void)):
            page.ignore(part)
        elif names and not numbered and value not in names and len(set(names) - {0}) > 1:
            raise DatasetError(f"no class is named for {f'the colour #{-value:06x}' if value < 0 else value}")
        else:
            only = [one for key, one in names.items() if key]
            page.add_region(only[0] if len(only) == 1 else name if numbered else names.get(value, name), part)
    if len(present - {_VOID_VALUE, -_VOID_COLOUR}) > 1 and not names and not numbered:
        reading.note("the masks have several values and no classes.txt names them, so all are taken as one class")
