"""Images that are searched a window at a time: TIFFs larger than memory, and GeoTIFFs."""

from fiddlehead.rasters.find import find_by_window
from fiddlehead.rasters.header import needs_windows

__all__ = ["find_by_window", "needs_windows"]
