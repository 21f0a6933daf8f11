"""Learns an object from a few labelled images and finds it at any rotation, on a CPU."""

from importlib import import_module
from types import ModuleType

from fiddlehead._core import __version__
from fiddlehead.api import load, train
from fiddlehead.batch import detect_all
from fiddlehead.datasets import Dataset, Sample, load_dataset
from fiddlehead.detections import Detections
from fiddlehead.errors import FiddleheadError
from fiddlehead.evaluation import Evaluation, evaluate
from fiddlehead.model import Model

__all__ = [
    "Dataset",
    "Detections",
    "Evaluation",
    "FiddleheadError",
    "Model",
    "Sample",
    "__version__",
    "detect_all",
    "evaluate",
    "load",
    "load_dataset",
    "train",
]


def __getattr__(name: str) -> ModuleType:
    """Imports these subpackages on first use, which keeps `import fiddlehead` quick."""
    if name in ("ferns", "words", "report", "scenes"):
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
