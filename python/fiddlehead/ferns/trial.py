"""How a model fares on the images that it was not trained on."""

from collections.abc import Sequence

import numpy as np

from fiddlehead.classes import HeldOut
from fiddlehead.datasets import Sample
from fiddlehead.detections import Detections
from fiddlehead.evaluation.matching import FALSE_ALARM, match
from fiddlehead.ferns.calibration import Calibration


class Trial:
    """Every candidate in the held-out images, matched to their labels."""

    def __init__(
        self,
        found: Sequence[Detections],
        samples: Sequence[Sample],
        calibration: Calibration,
        *,
        judged: bool,
        held_out: bool,
    ) -> None:
        """`calibration` is the one that gave the scores. Requires at least one image."""
        everything = Detections.concatenate(found)
        self.labels, self.margins = everything.labels, calibration.margins(everything.scores)
        self.partners, self.any_partners = (
            np.concatenate([match(*pair, any_class=any_class) for pair in zip(found, samples, strict=True)])
            for any_class in (False, True)
        )
        self.truth = np.concatenate([sample.objects.labels[~sample.objects.difficult] for sample in samples])
        hits, false_alarms = self.margins[self.any_partners >= 0], self.margins[self.any_partners == FALSE_ALARM]
        expected = calibration if judged else calibration.for_sums(hits)
        self.calibration = expected.fitted(hits, false_alarms, held_out=held_out)
        self.accepted = self.margins >= self.calibration.threshold

    def estimate(self, name: str) -> HeldOut | None:
        """None where no held-out image has the class."""
        objects = int(np.count_nonzero(self.truth == name))
        partners = self.partners[self.accepted & (self.labels == name)]
        hits, false_alarms = int(np.count_nonzero(partners >= 0)), int(np.count_nonzero(partners == FALSE_ALARM))
        if not objects:
            return None
        return HeldOut(objects=objects, precision=hits / max(hits + false_alarms, 1), recall=hits / objects)

    def misnamed(self, name: str) -> int:
        """How many objects of other classes were given this name."""
        wrong = (self.partners == FALSE_ALARM) & (self.any_partners >= 0)
        return int(np.count_nonzero(wrong & self.accepted & (self.labels == name)))

    def convincing_strays(self, name: str) -> int:
        """How many detections with no label score like the class's true objects."""
        own = self.labels == name
        hits = self.margins[own & (self.partners >= 0)]
        bar = max(np.percentile(hits, 25), self.calibration.threshold) if len(hits) else np.inf
        return int(np.count_nonzero(own & (self.any_partners == FALSE_ALARM) & (self.margins >= bar)))
