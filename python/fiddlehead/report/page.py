"""One self-contained page that says whether a detector can be relied on, and what to do next."""

import json
import os
from collections.abc import Iterator
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np

from fiddlehead.evaluation import Evaluation, Figures
from fiddlehead.evaluation.advice import next_steps, verdict
from fiddlehead.evaluation.mistakes import Mistakes, mistakes
from fiddlehead.evaluation.run import Segmenter
from fiddlehead.files import write_atomically
from fiddlehead.model import Model
from fiddlehead.report.charts import heading_histogram, precision_recall_frame
from fiddlehead.report.galleries import MISTAKES_SHOWN, mask_gallery, mistake_gallery
from fiddlehead.tables import Table, printable


def _text(text: str) -> str:
    return escape(printable(text))


def _section(name: str, title: str, lead: str, body: str = "") -> str:
    return f'<section id="{name}"><h2>{title}</h2><p>{lead}</p>{body}</section>'


def _slider_data(evaluation: Evaluation) -> str:
    """Each choice of the slider, as JSON that cannot close its script element."""

    def entry(name: str, figures: Figures, threshold: float) -> dict[str, Any]:
        arrays = {key: getattr(figures.curves, key).tolist() for key in ("thresholds", "detections", "hits")}
        start = {"hits": figures.hits, "reported": figures.hits + figures.false_alarms}
        return {"name": printable(name), "objects": figures.objects, "threshold": threshold, "start": start, **arrays}

    entries = [entry(name, one, evaluation.thresholds[name]) for name, one in evaluation.per_class.items()]
    if len(entries) != 1:
        usual = float(np.median(list(evaluation.thresholds.values()) or [0]))
        entries.insert(
            0, entry("all classes", evaluation, usual) | {"mixed": len({*evaluation.thresholds.values()}) > 1}
        )
    return json.dumps(entries, separators=(",", ":")).replace("<", "\\u003c")


def _confusion(evaluation: Evaluation) -> Table:
    labelled = [name for name, figures in evaluation.per_class.items() if figures.objects]
    reported = sorted({name for answers in evaluation.confusion.values() for name in answers})
    rows = []
    for name in labelled:
        answers = evaluation.confusion.get(name, {})
        unreported = evaluation.per_class[name].objects - sum(answers.values())
        rows.append([name, *(answers.get(other, "·") for other in reported), unreported or "·"])
    return Table(["labelled as", *reported, "not reported"], rows)


def _details(evaluation: Evaluation, faults: Mistakes, model: Model[Any] | None) -> Iterator[str]:
    white = model.white if model else None
    errors = evaluation.heading_errors
    if len(errors):
        lead = (
            f"Over {len(errors)} matches, modulo each class's symmetry: the median is "
            f"{evaluation.heading_error:.2f}°, and 95% are within {np.quantile(errors, 0.95):.1f}°."
        )
        yield _section("headings", "Heading errors", lead, heading_histogram(errors))
    if len(evaluation.per_class) > 1:
        lead = f"Columns are the classes reported. Ignoring the class, the EER is {evaluation.eer_any_class:.3f}."
        yield _section(
            "confusion", "Class confusion", lead, f'<div class="scroll">{_confusion(evaluation).html()}</div>'
        )
    if isinstance(model, Segmenter):
        lead = (
            'Pixels <b class="right">rightly marked</b>, <b class="detection">wrongly marked</b> '
            'and <b class="missed">missed</b>. Where the labels have no mask, a pixel is right if it is in a box.'
        )
        table = evaluation.pixels.table().html() if evaluation.pixels else ""
        yield _section("masks", "Masks", lead, table + mask_gallery(model, evaluation.images, white))
    for name, title, about, listed in (
        ("doubtful", "Doubtful labels", "Confident detections that nobody labelled, best first.", faults.doubtful),
        ("misses", "Misses", "Labelled objects that are not reported, lowest score first.", faults.misses),
        ("false-alarms", "False alarms", "The other detections that match no label, best first.", faults.false_alarms),
    ):
        if not listed:
            yield _section(name, title, "None.")
            continue
        cut = f" The first {MISTAKES_SHOWN} are shown." if len(listed) > MISTAKES_SHOWN else ""
        lead = f'{about}{cut} <b class="label">Labels</b> and <b class="detection">detections</b> are drawn.'
        gallery = mistake_gallery(listed, evaluation.images, white, oriented=bool(len(errors)))
        yield _section(name, f"{title}: {len(listed)}", lead, gallery)
    if model:
        yield _section("model", "The model", "", f'<div class="scroll">{model._repr_html_()}</div>')


def write_report(
    evaluation: Evaluation, path: str | os.PathLike[str], *, model: Model[Any] | None = None, title: str = "Evaluation"
) -> None:
    """Writes the page. With the `model` that was evaluated, it also shows what that knows, and its masks."""
    faults = mistakes(evaluation)
    headline, counts = verdict(evaluation)
    steps = list(next_steps(evaluation, faults)) or ["Nothing here needs attention."]
    page = Template(files("fiddlehead.report").joinpath("page.html").read_text("utf-8")).substitute(
        title=_text(title),
        images=len(evaluation.images),
        headline=_text(headline),
        counts=_text(counts),
        steps="".join(f"<li>{_text(step)}</li>" for step in steps),
        figures=evaluation.table().html(),
        chart=precision_recall_frame(),
        details="".join(_details(evaluation, faults, model)),
        slider_data=_slider_data(evaluation),
    )
    write_atomically(path, page.encode())
