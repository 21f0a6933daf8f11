"""`load_dataset`, which recognises the format from the files."""

import os
import re
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fiddlehead.datasets.dataset import Dataset
from fiddlehead.datasets.sample import Sample
from fiddlehead.detections import Detections
from fiddlehead.errors import DatasetError


def load_dataset(
    path: str | os.PathLike[str], split: str | None = None, *, purpose: Literal["train", "test"] = "train"
) -> Dataset:
    """Reads labelled images. Where the folder has splits and none is named, `purpose` picks one."""
    root = Path(path)
    if (root / "TrainImages").is_dir():
        return Dataset(_uiuc(root, split or purpose), format="uiuc", split=split or purpose)
    if (root / (split or purpose)).is_dir():
        split = split or purpose
        root /= split
    if (root / "labels").is_dir():
        images = sorted((root / "images").iterdir())
        return Dataset([_dota(i, root / "labels" / f"{i.stem}.txt") for i in images], format="dota", split=split)
    if images := sorted(root.glob("*.image.*")):
        return Dataset(map(_masked, images), format="masks", split=split)
    raise DatasetError(f"{path}: no labels found")


def _dota(image: Path, labels: Path) -> Sample:
    rows = [line.split() for line in labels.read_text().splitlines() if line.strip()]
    a, b, c, d = np.array([row[:8] for row in rows], float).reshape(-1, 8).view(complex).T
    centre, along, down = (a + b + c + d) / 4, (b - a + c - d) / 2, (d - a + c - b) / 2
    boxes = np.stack([centre.real, centre.imag, abs(along), abs(down), np.angle(along, deg=True) % 360], axis=1)
    return Sample(image, Detections(boxes=boxes, labels=[r[8] for r in rows], difficult=[r[9] != "0" for r in rows]))


def _uiuc(root: Path, split: str) -> list[Sample]:
    if split == "train":
        car = Detections(boxes=[[50, 20, 100, 40, 0]], labels=["car"])
        return [Sample(p, car if p.name[:3] == "pos" else None) for p in sorted((root / "TrainImages").iterdir())]
    suffix = {"test": "", "test-scale": "_Scale"}[split]
    samples = []
    for line in (root / f"trueLocations{suffix}.txt").read_text().strip().splitlines():
        cars = [[*map(float, place.split(",")), 100][:3] for place in re.findall(r"\((.*?)\)", line)]
        boxes = [[x + w / 2, y + w / 5, w, 0.4 * w, 0] for y, x, w in cars]
        image = root / f"TestImages{suffix}" / f"test-{int(line.split(':')[0])}.pgm"
        samples.append(Sample(image, Detections(boxes=boxes, labels=["car"] * len(boxes))))
    return samples


def _visible(path: Path) -> NDArray[np.bool_]:
    return np.asarray(Image.open(path).convert("RGB"))[..., 0] > 127


def _paint(paths: list[Path]) -> NDArray[np.int32]:
    return np.max([_visible(path) * np.int32(i + 1) for i, path in enumerate(paths)], axis=0)  # type: ignore[no-any-return]


def _masked(image: Path) -> Sample:
    paths, boxes = [], []
    for path in sorted(image.parent.glob(image.name.split(".")[0] + ".mask.*")):
        if bounds := Image.fromarray(_visible(path)).getbbox():
            left, top, right, bottom = bounds
            boxes.append([(left + right) / 2, (top + bottom) / 2, right - left, bottom - top, 0])
            paths.append(path)
    return Sample(image, Detections(boxes=boxes), mask=partial(_paint, paths) if paths else None)
