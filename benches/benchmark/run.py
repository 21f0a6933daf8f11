"""One run of the benchmark: its options, its data and the models that it has trained."""

import hashlib
import json
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import fiddlehead as fh
import yolo_peer
from fiddlehead.datasets.dataset import divided
from measuring import in_new_process, median_seconds, peak_megabytes, timed

THREADS = 2


@dataclass(frozen=True)
class Recipe:
    """How one model is trained."""

    name: str
    samples: Callable[["Run"], Sequence[fh.Sample]]
    settings: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Trained:
    path: Path
    seconds: float
    megabytes: float

    def load(self, threads: int = THREADS) -> fh.Model:
        return fh.load(self.path, threads=threads)


@dataclass
class Run:
    data: Path
    cache: Path
    peers: bool
    reuse: bool
    held_out: bool
    images: int | None
    settings: dict[str, Any]
    _fresh: set[str] = field(default_factory=set)
    _peer_seconds: dict[tuple[int, int, int], float] = field(default_factory=dict)

    def training_set(self, name: str) -> fh.Dataset:
        samples = fh.load_dataset(self.data / name, split="train")
        return divided(samples)[0] if self.held_out else samples

    def test_set(self, name: str, split: str = "test") -> fh.Dataset:
        samples = fh.load_dataset(self.data / name, split="train" if self.held_out else split)
        samples = divided(samples)[1] if self.held_out else samples
        return samples[:: max(1, len(samples) // self.images)][: self.images] if self.images else samples

    def trained(self, recipe: Recipe, *, again: bool = False) -> Trained:
        """Trains once a run, or `again`, in a process of its own, so that its time and memory are the training's."""
        settings = recipe.settings | self.settings
        key = hashlib.sha256(repr((fh.__file__, self.data, self.held_out, settings)).encode()).hexdigest()[:8]
        path = self.cache / f"{recipe.name}-{key}.model"
        costs = path.with_suffix(".json")
        if again or (recipe.name not in self._fresh and not (self.reuse and costs.exists())):
            print(f"Training {recipe.name} into {path}", file=sys.stderr)
            threads = {"RAYON_NUM_THREADS": str(THREADS)}
            costs.write_text(json.dumps(in_new_process(_train, self, recipe, settings, path, environment=threads)))
            self._fresh.add(recipe.name)
        return Trained(path, *json.loads(costs.read_text()))

    def yolo_seconds(self, width: int, height: int, threads: int) -> float | None:
        if not self.peers:
            return None
        key = (*yolo_peer.padded(width, height), threads)
        if key not in self._peer_seconds:
            self._peer_seconds[key] = median_seconds(yolo_peer.forward_pass(yolo_peer.exported(self.cache), *key), 0.1)
        return self._peer_seconds[key]


def _train(run: Run, recipe: Recipe, settings: dict[str, Any], path: Path) -> tuple[float, float]:
    samples = recipe.samples(run)
    model, seconds = timed(lambda: fh.train(samples, **settings))
    model.save(path)
    return seconds, peak_megabytes()
