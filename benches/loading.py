"""Times `load_dataset` on drawn labels: `python benches/loading.py [--labels N] [--per-image N] [FORMAT ...]`."""

import argparse
import io
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from PIL import Image

import fiddlehead as fh
from fiddlehead.datasets.writing import FORMATS, open_writer

SIZE = (160, 120)
REPEATS = 3
CLASSES = ["bolt", "nut", "washer"]
OUTPUTS = {"coco": "labels.json", "cvat": "labels.xml", "csv": "labels.csv", "jsonl": "labels.jsonl"}
VOC_OBJECT = """  <object>
    <type>robndbox</type><name>{}</name><pose>Unspecified</pose><truncated>0</truncated><difficult>0</difficult>
    <robndbox><cx>{:.4f}</cx><cy>{:.4f}</cy><w>{:.4f}</w><h>{:.4f}</h><angle>{:.6f}</angle></robndbox>
  </object>
"""


def labelled_images(folder, count, per_image):
    Image.new("RGB", SIZE).save(jpeg := io.BytesIO(), "JPEG")
    random = np.random.default_rng(0)
    folder.mkdir()
    for index in range(count):
        (path := folder / f"{index:07}.jpg").write_bytes(jpeg.getvalue())
        boxes = random.uniform([0, 0, 10, 10, 0], [*SIZE, 40, 40, 360], (per_image, 5))
        yield path, fh.Detections(boxes=boxes, labels=random.choice(CLASSES, per_image))


def write(format, root, count, per_image):
    images = labelled_images(root / "images", count, per_image)
    if format == "voc":
        for path, found in images:
            boxes = found.boxes * [1, 1, 1, 1, np.pi / 180]
            objects = "".join(VOC_OBJECT.format(name, *box) for name, box in zip(found.labels, boxes, strict=True))
            path.with_suffix(".xml").write_text(f"<annotation>\n{objects}</annotation>\n")
        return
    with open_writer(format, root / OUTPUTS.get(format, "labels"), classes=CLASSES) as writer:
        for path, found in images:
            writer.write(path, SIZE, found)


def timed_load(root):
    start = time.perf_counter()
    data = fh.load_dataset(root)
    loaded = time.perf_counter()
    labels = sum(len(sample.objects) for sample in data)
    return loaded - start, time.perf_counter() - start, labels, len(data)


def best_load(root):
    """The quickest of several, each in a fresh process."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        return min(fresh.map(timed_load, [root] * REPEATS))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", default=[*FORMATS, "voc"])
    parser.add_argument("--labels", type=int, default=100_000)
    parser.add_argument("--per-image", type=int, default=10)
    options = parser.parse_args()
    print("format       labels   images  load s  with .objects")
    for format in options.formats:
        with tempfile.TemporaryDirectory() as root:
            write(format, Path(root), options.labels // options.per_image, options.per_image)
            load, whole, labels, images = best_load(root)
            print(f"{format:8} {labels:>10,} {images:>8,} {load:7.2f} {whole:14.2f}", flush=True)


if __name__ == "__main__":
    main()
