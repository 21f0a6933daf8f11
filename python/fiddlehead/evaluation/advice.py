"""Puts an evaluation into words: whether to rely on the detector, and what to try next."""

import math
from collections.abc import Iterator

import numpy as np

from fiddlehead.evaluation.mistakes import Mistakes
from fiddlehead.evaluation.results import Evaluation, Figures
from fiddlehead.phrases import counted, some_of

GOOD, USABLE = 0.95, 0.8
ENOUGH_OBJECTS = 50
WORTHWHILE_GAIN = 0.03
SIZE_ROOM = 1.25
Z_95 = 1.96


def interval(successes: int, trials: int) -> tuple[float, float]:
    """Wilson's 95% interval for a rate."""
    if not trials:
        return 0.0, 1.0
    spread = Z_95 * math.sqrt(successes * (trials - successes) / trials + Z_95**2 / 4)
    low, high = ((successes + Z_95**2 / 2 + side * spread) / (trials + Z_95**2) for side in (-1, 1))
    return low, high


def _rate(successes: int, trials: int) -> str:
    low, high = interval(successes, trials)
    return f"{successes} of {trials} ({successes / max(trials, 1):.1%}; 95% interval {low:.0%} to {high:.0%})"


def verdict(evaluation: Evaluation) -> tuple[str, str]:
    """A headline, and the counts behind it."""
    reported = evaluation.hits + evaluation.false_alarms
    if not evaluation.objects:
        return "Nothing is labelled, so only false alarms are measured", f"False alarms: {reported}."
    worst = min(evaluation.precision, evaluation.recall)
    if worst < USABLE:
        headline = "Do not rely on it yet"
    elif worst < GOOD:
        headline = "Usable, if someone checks its results"
    elif evaluation.objects < ENOUGH_OBJECTS:
        headline = "Promising, but tested on too few objects to be sure"
    elif weak := _weak_classes(evaluation):
        headline = f"Reliable on images like these, except for {some_of(weak)}"
    else:
        headline = "Reliable on images like these"
    return headline, (
        f"Objects found: {_rate(evaluation.hits, evaluation.objects)}. "
        f"Detections that are right: {_rate(evaluation.hits, reported)}. "
        "These hold for new images only if training never saw these ones."
    )


def _weak_classes(evaluation: Evaluation) -> list[str]:
    worst = {name: min(one.precision, one.recall) for name, one in evaluation.per_class.items() if one.objects}
    return sorted((name for name in worst if worst[name] < USABLE), key=worst.__getitem__)


def _better_threshold(figures: Figures) -> Iterator[str]:
    curves = figures.curves
    balance = np.minimum(curves.precision, curves.recall)
    if balance.max(initial=0) >= min(figures.precision, figures.recall) + WORTHWHILE_GAIN:
        best = balance.argmax()
        # Rounding down keeps the detection that set the threshold.
        yield (
            f"Try min_score={math.floor(curves.thresholds[best] * 1e4) / 1e4:g}: here it gives precision "
            f"{curves.precision[best]:.2f} and recall {curves.recall[best]:.2f}. Confirm it on other images."
        )


def _size_limit(evaluation: Evaluation, mistakes: Mistakes) -> Iterator[str]:
    limit = math.ceil(SIZE_ROOM * max(image.objects.sizes.max(initial=0) for image in evaluation.images))
    oversized = sum(alarm.subject.sizes[0] > limit for alarm in (*mistakes.false_alarms, *mistakes.doubtful))
    if limit and oversized:
        yield f"Try max_size={limit}, which is above every label: it removes {counted(oversized, 'false alarm')}."


def next_steps(evaluation: Evaluation, mistakes: Mistakes) -> Iterator[str]:
    """What the figures suggest doing, the cheapest first."""
    yield from evaluation.notes
    if mistakes.doubtful:
        yield f"Check the doubtful labels below ({len(mistakes.doubtful)}). Label those that are real objects."
    yield from _size_limit(evaluation, mistakes)
    yield from _better_threshold(evaluation)
    mixed = [(n, a, b) for a, answers in evaluation.confusion.items() for b, n in answers.items() if a != b]
    if mixed:
        count, labelled, reported = max(mixed)
        yield (
            f"The commonest confusion is {labelled} reported as {reported} ({count}). "
            "Check those labels, add examples of both, or merge the two classes."
        )
    errors = evaluation.heading_errors
    if len(errors) and (reversed_share := float((errors > 90).mean())) > 1 - GOOD:
        yield (
            f"{reversed_share:.0%} of headings point the opposite way to their labels. "
            "If the labels give only an axis, evaluate with symmetry=180."
        )
    if weak := _weak_classes(evaluation):
        yield f"Add training images of {some_of(weak)} that look like the misses and false alarms below."
    elif evaluation.objects and min(evaluation.precision, evaluation.recall) < GOOD:
        yield "Add training images that look like the misses and false alarms below."
    if evaluation.objects < ENOUGH_OBJECTS:
        yield f"Label more test images: with under {ENOUGH_OBJECTS} objects, the figures are rough."
