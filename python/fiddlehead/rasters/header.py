"""Tells from its first directory whether a TIFF needs more than Pillow."""

import os
import struct
from pathlib import Path

from fiddlehead.image_headers import HEIGHT_TAG, ORIENTATION_TAG, WIDTH_TAG

SUFFIXES = (".tif", ".tiff")
WHOLE_PIXELS = 64_000_000
"""A TIFF up to this size is searched in one piece."""

# ModelTiepoint, ModelTransformation, GeoKeyDirectory and GDAL's no-data value.
GEO_TAGS = (33922, 34264, 34735, 42113)


def needs_windows(source: object) -> bool:
    """Whether `source` is the path of a GeoTIFF or of a large TIFF."""
    if not isinstance(source, str | os.PathLike) or Path(source).suffix.lower() not in SUFFIXES:
        return False
    from PIL.TiffImagePlugin import ImageFileDirectory_v2

    try:
        if not Path(source).is_file():
            return False
        with Path(source).open("rb") as file:
            header = file.read(16)
            is_big_tiff = header[2:3] == b"+"
            tags = ImageFileDirectory_v2(header if is_big_tiff else header[:8])
            file.seek(tags.next or 0)
            tags.load(file)
        # GDAL ignores the orientation, so a turned photograph stays with Pillow.
        large = tags[WIDTH_TAG] * tags[HEIGHT_TAG] > WHOLE_PIXELS and tags.get(ORIENTATION_TAG, 1) == 1
    except (OSError, SyntaxError, LookupError, ValueError, TypeError, OverflowError, struct.error):
        # The ordinary reader says what is wrong with the file.
        return False
    return large or any(tag in tags for tag in GEO_TAGS)
