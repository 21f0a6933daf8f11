"""The rotation paper's experiments (Villamizar, Moreno-Noguer, Andrade-Cetto and Sanfeliu, 2010), rerun."""

from collections.abc import Callable

from fiddlehead.ferns_paper import comparisons, illustrations
from fiddlehead.ferns_paper.result import Result
from fiddlehead.ferns_paper.runs import Runs

EXPERIMENTS: dict[str, Callable[[Runs], Result]] = {
    "table1": comparisons.detection_rates,
    "figure3": illustrations.hypotheses,
    "figure4": illustrations.fern_places,
    "figure5a": comparisons.layouts,
    "figure5b": comparisons.bits_per_fern,
    "figure5c": comparisons.two_steps_or_one,
    "figure7": comparisons.allowed_heading_error,
    "figure8": illustrations.sample_detections,
    "proposing": comparisons.ways_to_propose,
}
