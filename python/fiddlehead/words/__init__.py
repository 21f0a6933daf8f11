"""A bag of visual words, for objects seen from any side. It gives masks and contours as well as boxes."""

from fiddlehead.words.clustering import kmeans
from fiddlehead.words.model import WordsModel
from fiddlehead.words.settings import WordsSettings

__all__ = ["WordsModel", "WordsSettings", "kmeans"]
