"""Labelled images, read from and written to the formats of labelling tools."""

from fiddlehead.datasets.sample import Sample, white_level

__all__ = ["Sample", "white_level"]
