"""Drawn parts at known poses: how precise a pose is, and the time of a frame on a conveyor."""

from collections.abc import Iterator
from itertools import cycle, islice

import numpy as np
from PIL import Image

import fiddlehead as fh
import yolo_peer
from accuracy import pose_errors
from fiddlehead.scenes import PARTS, scene
from measuring import timed
from run import THREADS, Recipe, Run
from tables import Row, milliseconds, number, ratio

TRAINING_SCENES = 20
LENGTHS = (100, 600)
CONVEYOR = {"min_size": 200, "max_size": 200, "angles": (-20, 20)}
FRAME = (2448, 2048)
PEER_FRAME = (640, 544)


def scenes_of_every_length(first_seed: int, count: int) -> Iterator[fh.Sample]:
    for seed, length in enumerate(np.geomspace(*LENGTHS, count), first_seed):
        size = length * np.sqrt(PARTS["key"].aspect)
        yield scene(seed, size=(int(3.6 * length), int(2.7 * length)), count=4, sizes=(size, size))


def conveyor_frame(seed: int, size: tuple[int, int]) -> fh.Sample:
    random = np.random.default_rng(seed)
    places = scene(seed, size=size, count=6, sizes=(200, 200), noise=0).objects
    boxes = np.column_stack([places.boxes[:, :4], random.uniform(*CONVEYOR["angles"], len(places))])
    drawn = scene(seed, size=size, objects=places.replace(boxes=boxes))
    return fh.Sample(np.asarray(Image.fromarray(drawn.image).convert("L")), drawn.objects)


def parts_to_train_on(_: Run) -> list[fh.Sample]:
    return list(scenes_of_every_length(0, TRAINING_SCENES))


def frames_to_train_on(_: Run) -> list[fh.Sample]:
    return [conveyor_frame(seed, (1224, 1024)) for seed in range(TRAINING_SCENES // 2)]


def first_test_seed(run: Run) -> int:
    return 1000 if run.held_out else 2000


def precision(run: Run) -> Iterator[Row]:
    model = run.trained(Recipe("drawn-part", parts_to_train_on)).load()
    errors, count = [], 0
    for sample in scenes_of_every_length(first_test_seed(run), run.images or 100):
        errors.append(np.abs(pose_errors(model.detect(sample.image), sample.objects)))
        count += len(sample.objects)
    distances, turns = np.concatenate(errors, axis=1)
    table = f"A drawn part {LENGTHS[0]}–{LENGTHS[1]} px long, with sensor noise: {len(turns)} of {count} found"
    for name, percentile in (("median", 50), ("99th percentile", 99), ("worst", 100)):
        position, heading = np.percentile([distances, turns], percentile, axis=1)
        yield Row(table, {"error": name, "position": number(position, " px"), "heading": number(heading, "°")})


def conveyor(run: Run) -> Iterator[Row]:
    model = run.trained(Recipe("conveyor", frames_to_train_on)).load()
    # Together they are larger than a processor's cache.
    samples = [conveyor_frame(first_test_seed(run) + index, FRAME) for index in range(10)]
    result = fh.evaluate(model, samples, **CONVEYOR)
    count = run.images or 1000
    frames = islice(cycle([sample.image for sample in samples]), count)
    times = {"fiddlehead": [timed(lambda frame=frame: model.detect(frame, **CONVEYOR))[1] for frame in frames]}
    if run.peers:
        forward = yolo_peer.forward_pass(yolo_peer.exported(run.cache), *PEER_FRAME, THREADS)
        forward()
        times["YOLO at 640×544"] = [timed(forward)[1] for _ in range(count)]
    table = (
        f"A conveyor: {count:,} grey frames of 2448×2048, 200 px parts within ±20°, two threads; "
        f"precision {result.precision:.3f}, recall {result.recall:.3f}"
    )
    columns = ("median", "99th percentile")
    figures = {name: np.percentile(seconds, (50, 99)) for name, seconds in times.items()}
    for name, values in figures.items():
        yield Row(table, {"detector": name, **dict(zip(columns, map(milliseconds, values), strict=True))})
    if run.peers:
        ours, theirs = figures.values()
        yield Row(table, {"detector": "YOLO ÷ fiddlehead", **dict(zip(columns, map(ratio, theirs, ours), strict=True))})
