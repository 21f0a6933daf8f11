"""The experiments that show pictures. Their images are taken at even steps, whatever the result."""

import numpy as np
from PIL import Image

from fiddlehead.datasets import Dataset
from fiddlehead.ferns_paper.plots import Plot, draw_image
from fiddlehead.ferns_paper.result import Result
from fiddlehead.ferns_paper.runs import Runs
from fiddlehead.ferns_paper.trials import BIKES, CARS, SCALED_CARS, TURNED_BIKES, caveats
from fiddlehead.report.drawing import draw_detections
from fiddlehead.tables import Table, figure

ESTIMATOR_THRESHOLDS = 0.0, 1.0, 2.0
"""Shrinkage scales the root score down, so these stand for the paper's 0, 2 and 4."""
DRAWN_HYPOTHESES = 3000
AVERAGED_IMAGES = 200
MEAN_OBJECT_WIDTH = 300
SAMPLES_PER_SET = 5
HIT, FALSE_ALARM = "#00ff40", "#ff3030"


def _evenly(count: int, most: int) -> list[int]:
    """The middle index of each of `most` equal parts of `count` things."""
    return sorted({(2 * part + 1) * count // (2 * most) for part in range(most)})


def hypotheses(runs: Runs) -> Result:
    title = "Figure 3: hypotheses, and what the classifier makes of them"
    trial, rows = TURNED_BIKES, []
    samples, model = runs.test_set(trial), runs.model(trial)
    (index,) = _evenly(len(samples), 1)
    pixels = samples[index].read(model.white)
    plot = Plot(title, 2, len(ESTIMATOR_THRESHOLDS), (4.2, 3.6))
    for (above, below), threshold in zip(plot.panels.T, ESTIMATOR_THRESHOLDS, strict=True):
        proposed = model.hypotheses(pixels, threshold, min_size=trial.min_size)
        draw_image(above, Image.fromarray(pixels).convert("RGB"), f"βe = {threshold:g}: {len(proposed):,} hypotheses")
        best = proposed[:DRAWN_HYPOTHESES]
        centres, tops = best.boxes[:, :2], best.corners[:, :2].mean(axis=1)
        above.plot(*np.stack([centres, tops]).transpose(2, 0, 1), color="red", linewidth=0.4, alpha=0.5)
        outcome = runs.outcome(trial, estimator_threshold=threshold)
        draw_image(below, draw_detections(pixels, outcome.at_eer(index), colour=HIT), "verified")
        rows.append([f"{threshold:g}", len(proposed), figure(outcome.evaluation.eer), f"{outcome.milliseconds:.1f}"])
    legend = f"A line runs from a hypothesis's centre to its top. At most the best {DRAWN_HYPOTHESES:,} are drawn."
    table = Table(["βe", "hypotheses in the pictured image", "EER on the set", "ms an image"], rows)
    return Result(title, table, caveats(trial), plot.picture([legend, *caveats(trial)]))


def _mean_object(samples: Dataset, label: str, size: tuple[int, int]) -> Image.Image:
    holders = [sample for sample in samples if label in sample.objects.labels]
    chosen = (holders[index] for index in _evenly(len(holders), AVERAGED_IMAGES))
    crops = [one.objects[one.objects.labels == label][:1].crops(one.image, size=size)[0] for one in chosen]
    greys = [np.asarray(Image.fromarray(crop).convert("L")) for crop in crops]
    return Image.fromarray(np.mean(greys, axis=0).astype(np.uint8)).convert("RGB")


def fern_places(runs: Runs) -> Result:
    title = "Figure 4: where the classifier's ferns lie on the mean training object"
    plot, rows = Plot(title, columns=2, inches=(5.6, 3.6)), []
    for panel, trial in zip(plot.panels.flat, (BIKES, CARS), strict=True):
        model = runs.model(trial)
        info = model.class_info[model.classes[0]]
        size = MEAN_OBJECT_WIDTH, max(1, round(MEAN_OBJECT_WIDTH / info.aspect))
        draw_image(panel, _mean_object(runs.training_set(trial), info.name, size), trial.folder)
        probes, weights = model.fern_layout(info.name)
        places = probes.mean(axis=1)
        areas = 120 * (weights / (weights.max() or 1)) ** 2
        panel.scatter(*((places + 0.5) * size).T, s=areas, color="red", alpha=0.4, linewidths=0)
        rows.append([trial.folder, len(places), np.count_nonzero(places[:, 1] > 0)])
    legend = "A dot is a fern, and grows with the spread of its table."
    return Result(title, Table(["set", "ferns", "in the lower half"], rows), picture=plot.picture([legend]))


def sample_detections(runs: Runs) -> Result:
    title = "Figure 8: detections at the threshold of the EER"
    trials, rows = (CARS, SCALED_CARS, BIKES, TURNED_BIKES), []
    plot = Plot(title, len(trials), SAMPLES_PER_SET, (3, 2.3))
    for panel in plot.panels.flat:
        panel.set_axis_off()
    for panels, trial in zip(plot.panels, trials, strict=True):
        outcome = runs.outcome(trial)
        images, counts = outcome.evaluation.images, np.zeros(3, int)
        for panel, index in zip(panels, _evenly(len(images), SAMPLES_PER_SET), strict=False):
            found = outcome.at_eer(index)
            hits = images[index].partners[: len(found)] >= 0
            picture = Image.fromarray(images[index].sample.image)
            for chosen, colour in ((~hits, FALSE_ALARM), (hits, HIT)):
                picture = draw_detections(
                    picture, found[chosen], oriented=trial.rotations, colour=colour, captions=False
                )
            draw_image(panel, picture, trial.name)
            counts += len(images[index].objects), hits.sum(), (~hits).sum()
        rows.append([trial.name, *counts.tolist()])
    table = Table(["test set", "objects pictured", "found", "false alarms"], rows)
    return Result(title, table, caveats(*trials), plot.picture(["Green is a match, red is not.", *caveats(*trials)]))
