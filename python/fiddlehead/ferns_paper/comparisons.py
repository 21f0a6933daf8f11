"""The experiments that compare accuracy and time."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from fiddlehead.evaluation import Evaluation
from fiddlehead.evaluation.curves import Curves
from fiddlehead.evaluation.matching import IGNORED
from fiddlehead.ferns_paper.plots import Plot, draw_curves
from fiddlehead.ferns_paper.result import Result
from fiddlehead.ferns_paper.runs import Outcome, Runs
from fiddlehead.ferns_paper.trials import BIKES, CARS, HELD_OUT, SCALED_CARS, TURNED_BIKES, caveats
from fiddlehead.tables import Table, figure

PUBLISHED_EER = {CARS: 0.982, SCALED_CARS: 0.985, BIKES: 0.893}
PUBLISHED_ON_MOTOCROSS = {
    BIKES: {"estimator": 0.9103, "steered": 0.9103},
    TURNED_BIKES: {"estimator": 0.9375, "steered": 0.8594},
}
LAYOUTS = "spatial", "orientation", "both", "spread"
BITS_PER_FERN = 1, 3, 5, 7
ALLOWED_DEGREES = 5, 10, 15, 20, 30, 180
COSTS = ["EER", "AP", "ms an image"]


def _costs(outcome: Outcome) -> list[str]:
    return [figure(outcome.evaluation.eer), figure(outcome.evaluation.ap), f"{outcome.milliseconds:.1f}"]


def detection_rates(runs: Runs) -> Result:
    rows = [
        [
            trial.name,
            *(figure(runs.outcome(trial, propose=way).evaluation.eer) for way in ("estimator", "steered")),
            figure(published),
        ]
        for trial, published in PUBLISHED_EER.items()
    ]
    table = Table(["test set", "two steps", "classifier alone", "published"], rows)
    return Result("Table 1: EER on upright objects", table, caveats(*PUBLISHED_EER))


def _classifiers_on_cars(runs: Runs, title: str, heading: str, variants: Mapping[str, Mapping[str, Any]]) -> Result:
    """As in the paper, the classifier is measured without the estimator."""
    plot = Plot(title, columns=2)
    rows: dict[str, list[str]] = {name: [name] for name in variants}
    for panel, trial in zip(plot.panels.flat, (CARS, SCALED_CARS), strict=True):
        results = {name: runs.outcome(trial, propose="steered", **one).evaluation for name, one in variants.items()}
        draw_curves(panel, {name: result.curves for name, result in results.items()}, trial.name)
        for name, result in results.items():
            rows[name] += [figure(result.eer), figure(result.ap)]
    table = Table([heading, "single-scale EER", "AP", "multi-scale EER", "AP"], list(rows.values()))
    return Result(title, table, picture=plot.picture())


def layouts(runs: Runs) -> Result:
    variants = {layout: {"layout": layout} for layout in LAYOUTS}
    return _classifiers_on_cars(runs, "Figure 5a: layouts of bits, on UIUC", "layout", variants)


def bits_per_fern(runs: Runs) -> Result:
    settings = runs.settings(CARS)
    total = settings.ferns * settings.bits
    shapes = [(max(1, total // bits), bits) for bits in BITS_PER_FERN]
    variants = {f"{ferns} × {bits}": {"ferns": ferns, "bits": bits} for ferns, bits in shapes}
    return _classifiers_on_cars(runs, f"Figure 5b: {total:,} bits in ferns × bits, on UIUC", "ferns × bits", variants)


def two_steps_or_one(runs: Runs) -> Result:
    title = "Figure 5c: two steps, or the classifier alone"
    plot, rows = Plot(title, columns=2), []
    for panel, (trial, published) in zip(plot.panels.flat, PUBLISHED_ON_MOTOCROSS.items(), strict=True):
        alone = "classifier at every heading" if trial.rotations else "upright classifier"
        curves = {}
        for way, name in (("estimator", "two steps"), ("steered", alone)):
            outcome = runs.outcome(trial, propose=way)
            curves[f"{name}, {outcome.milliseconds:.1f} ms"] = outcome.evaluation.curves
            rows.append([trial.name, name, *_costs(outcome), figure(published[way])])
        draw_curves(panel, curves, trial.name)
    table = Table(["test set", "detector", *COSTS, "published EER, Motocross"], rows, left=2)
    notes = caveats(*PUBLISHED_ON_MOTOCROSS)
    return Result(title, table, notes, plot.picture(notes))


def curves_within(evaluation: Evaluation, degrees: float) -> Curves:
    """The curves when a match whose heading is off by more than `degrees` counts as a false alarm."""
    counted = np.concatenate([image.partners != IGNORED for image in evaluation.images])
    scores = np.concatenate([image.found.scores for image in evaluation.images])
    errors = np.concatenate([image.heading_errors for image in evaluation.images])
    return Curves.of(scores[counted], errors[counted] <= degrees, evaluation.objects)


def allowed_heading_error(runs: Runs) -> Result:
    title = "Figure 7: EER against the allowed heading error"
    evaluation = runs.outcome(TURNED_BIKES).evaluation
    curves = {degrees: curves_within(evaluation, degrees) for degrees in ALLOWED_DEGREES}
    errors = evaluation.heading_errors
    rows = [
        [f"{degrees}°", figure(one.eer), f"{np.count_nonzero(errors <= degrees)} of {len(errors)}"]
        for degrees, one in curves.items()
    ]
    plot = Plot(title, columns=2)
    left, right = plot.panels.flat
    draw_curves(left, {f"{degrees}°": one for degrees, one in curves.items()}, TURNED_BIKES.name)
    right.plot([curves_within(evaluation, degrees).eer for degrees in range(31)])
    right.set(xlim=(0, 30), ylim=(0, 1), xlabel="allowed heading error, degrees", ylabel="EER")
    right.grid(alpha=0.3)
    notes = ["The paper's EER at 15° is above 0.91.", *caveats(TURNED_BIKES)]
    return Result(title, Table(["allowed error", "EER", "matches within it"], rows), notes, plot.picture(notes))


def ways_to_propose(runs: Runs) -> Result:
    rows = [
        [trial.name, way, *_costs(runs.outcome(trial, propose=way))]
        for trial in HELD_OUT
        for way in ("steered", "estimator")
    ]
    title = "The default settings with each way to propose, on held-out training images"
    return Result(title, Table(["set", "propose", *COSTS], rows, left=2))
