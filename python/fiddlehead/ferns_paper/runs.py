"""Trains and tests on demand. Experiments that ask for the same model or the same test share it."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

from fiddlehead.api import train
from fiddlehead.datasets import Dataset, load_dataset
from fiddlehead.datasets.dataset import divided
from fiddlehead.detections import Detections
from fiddlehead.evaluation import Evaluation, evaluate
from fiddlehead.ferns import FernModel, FernSettings
from fiddlehead.ferns_paper.trials import Trial
from fiddlehead.model import OnProgress


@dataclass(frozen=True)
class Outcome:
    evaluation: Evaluation
    milliseconds: float
    """The mean time of `detect` on a decoded image."""

    def at_eer(self, index: int) -> Detections:
        """One image's detections at the threshold where recall equals precision."""
        curves, found = self.evaluation.curves, self.evaluation.images[index].found
        reached = curves.thresholds[curves.detections >= curves.objects]
        return found[found.scores >= reached.max(initial=0)]


def _with_estimator_threshold(model: FernModel, threshold: float) -> FernModel:
    plan = {**model.parameters["plan"], "estimator_threshold": threshold}
    return FernModel(
        classes=list(model.class_info.values()),
        settings=replace(model.settings, estimator_threshold=threshold),
        white=model.white,
        parameters={**model.parameters, "plan": plan},
        arrays=model.arrays,
    )


class Runs:
    """`config` overrides the preset in every training, and an experiment's own `changes` override both."""

    def __init__(self, folder: Path, config: Mapping[str, Any]) -> None:
        self.folder = folder
        self.config = config
        self.on_progress: OnProgress | None = None
        self._models: dict[tuple[str, str], FernModel] = {}
        self._outcomes: dict[tuple[Trial, str], Outcome] = {}

    def settings(self, trial: Trial, **changes: Any) -> FernSettings:
        return FernSettings.resolve({**self.config, "preset": trial.preset, "rotations": trial.rotations, **changes})

    def training_set(self, trial: Trial) -> Dataset:
        samples = load_dataset(self.folder / trial.folder, "train")
        return samples if trial.split else divided(samples)[0]

    def test_set(self, trial: Trial) -> Dataset:
        samples = load_dataset(self.folder / trial.folder, trial.split or "train")
        return samples if trial.split else divided(samples)[1]

    def model(self, trial: Trial, **changes: Any) -> FernModel:
        # βe acts only in detection, so one training serves every value.
        settings = self.settings(trial, **changes)
        trained = replace(settings, estimator_threshold=self.settings(trial).estimator_threshold)
        if (key := (trial.folder, repr(trained))) not in self._models:
            self._models[key] = cast(FernModel, train(self.training_set(trial), trained, on_progress=self.on_progress))
        return _with_estimator_threshold(self._models[key], settings.estimator_threshold)

    def outcome(self, trial: Trial, **changes: Any) -> Outcome:
        if (key := (trial, repr(self.settings(trial, **changes)))) not in self._outcomes:
            samples = self.test_set(trial)
            self._outcomes[key] = self._test(self.model(trial, **changes), samples, trial)
        return self._outcomes[key]

    def _test(self, model: FernModel, samples: Dataset, trial: Trial) -> Outcome:
        found: list[Detections] = []
        seconds = 0.0
        for sample in samples:
            if self.on_progress:
                self.on_progress(trial.name, len(found) / len(samples))
            pixels = sample.read(model.white)
            start = time.perf_counter()
            found.append(model.detect(pixels, min_score=0, min_size=trial.min_size))
            seconds += time.perf_counter() - start
        return Outcome(evaluate(found, samples), 1000 * seconds / len(samples))
