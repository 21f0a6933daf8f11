"""What training tells its user about a class: what it assumed, and the likely causes of poor figures."""

from collections.abc import Iterator

from fiddlehead.classes import ClassInfo
from fiddlehead.ferns.census import MIN_IMAGES_TO_HOLD_OUT
from fiddlehead.ferns.trial import Trial

POOR = 0.85
FEW_EXAMPLES = 20
SMALL_SIDE = 10


def advise(info: ClassInfo, trial: Trial | None, *, axis_only: bool, skipped: int) -> Iterator[str]:
    """`skipped` counts the class's boxes from which nothing could be learnt."""
    if not info.oriented:
        yield "the objects lie at all angles in upright boxes, so its angles mean nothing: label oriented boxes"
    elif axis_only and info.symmetry == 360:
        yield "the labels disagree on which end is the front, so the first label decided"
    if skipped:
        yield f"{skipped} of its boxes were tiny, very thin or mostly outside their image, and were left out"
    if trial is None:
        yield f"nothing was measured, so the threshold is a guess: that takes {MIN_IMAGES_TO_HOLD_OUT} labelled images"
    elif info.held_out is None:
        yield "no held-out image has one, so nothing was measured: label it in more images"
    elif min(info.held_out.precision, info.held_out.recall) < POOR:
        yield from list(_causes(info, trial)) or [
            "it may look too varied for one rigid shape, or its boxes may be loose: see the crops of"
            ' `fiddlehead inspect DATA --draw`, split it into classes, or try method="words"'
        ]


def _causes(info: ClassInfo, trial: Trial) -> Iterator[str]:
    if strays := trial.convincing_strays(info.name):
        yield f"{strays} confident held-out detections have no label: some objects may be unlabelled"
    if misnamed := trial.misnamed(info.name):
        yield f"{misnamed} held-out objects of other classes got this name: check their labels, or merge the classes"
    if info.examples < FEW_EXAMPLES:
        yield f"it has only {info.examples} examples: label more, in other images"
    if (side := info.sizes[0] * min(info.aspect, 1 / info.aspect) ** 0.5) < SMALL_SIDE:
        yield f"its smallest examples are {side:.0f} pixels across: images of a higher resolution would help"
