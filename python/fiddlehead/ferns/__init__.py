"""Boosted random ferns on HOG: rigid shapes at any rotation."""

from fiddlehead.ferns.model import FernModel
from fiddlehead.ferns.settings import FernSettings

__all__ = ["FernModel", "FernSettings"]
