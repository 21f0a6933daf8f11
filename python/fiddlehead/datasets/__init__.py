"""Labelled images, read from and written to the formats of labelling tools."""

from fiddlehead.datasets.dataset import Dataset
from fiddlehead.datasets.load import load_dataset
from fiddlehead.datasets.sample import Sample, white_level

__all__ = ["Dataset", "Sample", "load_dataset", "white_level"]
