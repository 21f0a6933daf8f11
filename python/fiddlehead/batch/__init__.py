"""Searches many images and videos, on this machine or on a Dask cluster."""

from fiddlehead.batch.stream import detect_all
from fiddlehead.batch.tasks import Result

__all__ = ["Result", "detect_all"]
