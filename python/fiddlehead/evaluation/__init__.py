"""Matches detections to labels and measures how well they agree."""

from fiddlehead.evaluation.results import Evaluation, Figures
from fiddlehead.evaluation.run import evaluate

__all__ = ["Evaluation", "Figures", "evaluate"]
