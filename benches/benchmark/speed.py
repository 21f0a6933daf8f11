"""The time of `detect` beside YOLO's: by set, image size, texture, search, thread count and instruction set."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import fiddlehead as fh
import recipes
from fiddlehead import _core
from measuring import command_seconds, in_new_process, median_seconds, peak_megabytes, seconds_per_image, timed
from run import THREADS, Recipe, Run, Trained
from tables import Row, milliseconds, number, ratio
from turning import shrunk

SIZES = [(320, 240), (640, 480), (1920, 1080), (4000, 3000)]
FULL_HD = (1920, 1080)
MOSAIC_CELL = 400


def middle_of(image: np.ndarray) -> np.ndarray:
    top, left = (np.array(image.shape[:2]) - MOSAIC_CELL) // 2
    return image[top : top + MOSAIC_CELL, left : left + MOSAIC_CELL].copy()


def mosaic(run: Run, width: int, height: int) -> np.ndarray:
    """An image of any size in which planes keep their size and density: the middles of training images."""
    images = (sample.image for sample in run.training_set("planes")[::2])
    middles = [middle_of(image) for image in images if min(image.shape[:2]) >= MOSAIC_CELL]
    canvas = np.empty((height, width, 3), np.uint8)
    corners = ((x, y) for y in range(0, height, MOSAIC_CELL) for x in range(0, width, MOSAIC_CELL))
    for (x, y), middle in zip(corners, cycle(middles)):
        canvas[y : y + MOSAIC_CELL, x : x + MOSAIC_CELL] = middle[: height - y, : width - x]
    return canvas


def detect_seconds(trained: Trained, image: np.ndarray, threads: int, **options: Any) -> float:
    return median_seconds(partial(trained.load(threads).detect, image, **options))


def beside_yolo(ours: float, theirs: float | None) -> dict[str, str | None]:
    return {"fiddlehead": milliseconds(ours), "YOLO": milliseconds(theirs), "YOLO ÷ fiddlehead": ratio(theirs, ours)}


def on_set(run: Run, name: str, recipe: Recipe, samples: Sequence[fh.Sample], **options: Any) -> Iterator[Row]:
    trained = run.trained(recipe)
    eer = fh.evaluate(trained.load(), samples, **options).eer
    for threads in (1, THREADS):
        ours = seconds_per_image(trained.load(threads), samples, **options)
        theirs = np.mean([run.yolo_seconds(*s.image.shape[1::-1], threads) for s in samples]) if run.peers else None
        cells = {"set": name, "images": str(len(samples)), "our EER": f"{eer:.3f}", "threads": str(threads)}
        yield Row("Against YOLO, on decoded test images", cells | beside_yolo(ours, theirs))


def planes(run: Run) -> Iterator[Row]:
    return on_set(run, "planes", recipes.PLANES, run.test_set("planes"))


def motorbikes(run: Run) -> Iterator[Row]:
    samples = run.test_set("motorbikes", "test-rotated")
    return on_set(run, "motorbikes, rotated", recipes.MOTORBIKES, samples, **recipes.MOTORBIKE_SEARCH)


def tubes(run: Run) -> Iterator[Row]:
    samples = [shrunk(sample, 640) for sample in run.test_set("tubes")]
    return on_set(run, "tubes, 640 wide", recipes.TUBES, samples, min_size=45)


def screws(run: Run) -> Iterator[Row]:
    return on_set(run, "screws", recipes.SCREWS, run.test_set("screws"))


def sizes(run: Run) -> Iterator[Row]:
    trained = run.trained(recipes.PLANES)
    for width, height in SIZES:
        image = mosaic(run, width, height)
        times = {threads: detect_seconds(trained, image, threads) for threads in (1, THREADS)}
        for threads, ours in times.items():
            cells = {"image": f"{width}×{height}", "threads": str(threads)}
            cells |= beside_yolo(ours, run.yolo_seconds(width, height, threads))
            gain = ratio(times[1], ours) if threads > 1 else None
            yield Row("By image size, from Python: the planes model", cells | {"against one thread": gain})


def two_threads(run: Run) -> Iterator[Row]:
    trained, image = run.trained(recipes.PLANES), mosaic(run, *FULL_HD)
    # Taking turns spreads any other load on the machine over both.
    one, two = np.median([[detect_seconds(trained, image, threads) for threads in (1, 2)] for _ in range(5)], axis=0)
    cells = {"one thread": milliseconds(one), "two": milliseconds(two), "gain": ratio(one, two)}
    yield Row("Two threads against one, on one 1920×1080 image", cells)


def whole_process(run: Run) -> Iterator[Row]:
    image = run.test_set("planes")[0].path
    seconds = command_seconds("detect", run.trained(recipes.PLANES).path, image, threads=THREADS, budget=3)
    yield Row("`fiddlehead detect` on one planes image", {"the whole process": milliseconds(seconds)})


def command_line(run: Run) -> Iterator[Row]:
    model = run.trained(recipes.PLANES).path
    for width, height in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            first = Path(folder, "0.jpg")
            Image.fromarray(mosaic(run, width, height)).save(first, quality=90)
            further = max(3, 20_000_000 // (width * height))
            for index in range(further):
                Path(folder, f"{index + 1}.jpg").hardlink_to(first)
            for threads in (1, THREADS):
                alone, batch = (command_seconds("detect", model, path, threads=threads) for path in (first, folder))
                cells = {"JPEG": f"{width}×{height}", "threads": str(threads), "one file": milliseconds(alone)}
                cells["each further file"] = milliseconds((batch - alone) / further)
                yield Row("By image size, from the command line: the planes model, decoding included", cells)


def textures(run: Run) -> Iterator[Row]:
    trained = run.trained(recipes.PLANES)
    width, height = FULL_HD
    random = np.random.default_rng(0)

    def noise(grain: int, resampling: Image.Resampling) -> np.ndarray:
        coarse = random.integers(256, size=(height // grain, width // grain, 3), dtype=np.uint8)
        return np.asarray(Image.fromarray(coarse).resize(FULL_HD, resampling))

    def repeated(image: np.ndarray) -> np.ndarray:
        return np.pad(image, ((0, height), (0, width), (0, 0)), "symmetric")[:height, :width].copy()

    images: dict[str, Callable[[], np.ndarray]] = {
        "flat": lambda: np.full((height, width, 3), 128, np.uint8),
        "airports": lambda: mosaic(run, width, height),
        "pixel noise": lambda: noise(1, Image.Resampling.NEAREST),
        "8 px blobs": lambda: noise(8, Image.Resampling.BICUBIC),
        "12 px squares": lambda: noise(12, Image.Resampling.NEAREST),
        "screws on wood": lambda: repeated(run.training_set("screws")[0].image),
    }
    for name, image in images.items():
        cells = beside_yolo(detect_seconds(trained, image(), 1), run.yolo_seconds(width, height, 1))
        yield Row("By texture: the planes model, 1920×1080, one thread", {"texture": name} | cells)


def narrower(run: Run) -> Iterator[Row]:
    width, height = FULL_HD
    planes, screws = run.trained(recipes.PLANES), run.trained(recipes.SCREWS)
    airports, bin_of_screws = mosaic(run, width, height), run.training_set("screws")[0].image
    searches = [
        ("planes", planes, airports, {"angles": (-45, 45)}),
        ("planes", planes, airports, {"angles": (-10, 10)}),
        ("planes", planes, airports, {"region": (0, 0, width // 2, height // 2)}),
        ("planes", planes, airports, {"min_size": 90}),
        ("planes", planes, airports, {"min_size": 70, "max_size": 70}),
        ("screws", screws, bin_of_screws, {"classes": screws.load().classes[:1]}),
    ]
    for name, trained, image, options in searches:
        whole, narrow = detect_seconds(trained, image, 1), detect_seconds(trained, image, 1, **options)
        cells = {"model": name, "search": ", ".join(f"`{key}={value}`" for key, value in options.items())}
        cells |= {"time": milliseconds(narrow), "of the whole search": f"{narrow / whole:.0%}"}
        yield Row("Narrower searches, on one thread", cells)


def instruction_sets(run: Run) -> Iterator[Row]:
    trained = run.trained(recipes.PLANES)
    images = {f"{width}×{height}": mosaic(run, width, height) for width, height in SIZES}
    for name in _core.instruction_sets():
        times = in_new_process(_on_each, trained, list(images.values()), environment={"FIDDLEHEAD_SIMD": name})
        cells = {"instruction set": name, **dict(zip(images, times, strict=True))}
        yield Row("By instruction set: the planes model, on one thread / two", cells)


def _on_each(trained: Trained, images: list[np.ndarray]) -> list[str]:
    return [" / ".join(milliseconds(detect_seconds(trained, image, n)) for n in (1, THREADS)) for image in images]


def stages(run: Run) -> Iterator[Row]:
    model, image = run.trained(recipes.PLANES).load(threads=1), mosaic(run, *FULL_HD)
    profiles = [model.profile(image) for _ in range(15)]
    times = {stage: np.median([profile[stage] for profile in profiles]) for stage in profiles[0]}
    # Far larger than any cache.
    source, target = np.ones((2, 1 << 28), np.uint8)
    bandwidth = source.nbytes / median_seconds(lambda: np.copyto(target, source))
    copy = image.nbytes / bandwidth
    table = (
        f"By stage: the planes model, 1920×1080, one thread. At this machine's {bandwidth / 1e9:.1f} GB/s, "
        f"one copy of the image takes {milliseconds(copy)}"
    )
    for stage, seconds in times.items():
        cells = {"stage": stage, "time": milliseconds(seconds), "share": f"{seconds / sum(times.values()):.0%}"}
        yield Row(table, cells | {"in copies of the image": number(seconds / copy)})


def survey(run: Run) -> Iterator[Row]:
    trained = run.trained(recipes.PLANES)
    for side in (2_000, 20_000):
        count, seconds, megabytes = in_new_process(_on_square, run, trained, side)
        cells = {"array": f"{side:,}×{side:,}", "found": f"{count:,}", "time": number(seconds, " s")}
        cells |= {"a megapixel": milliseconds(seconds / side**2 * 1e6), "memory beyond its pixels": megabytes}
        yield Row("Large arrays: the planes model, two threads, the whole process's memory", cells)


def _on_square(run: Run, trained: Trained, side: int) -> tuple[int, float, str | None]:
    model, image = trained.load(), mosaic(run, side, side)
    model.detect(image[:500, :500])
    found, seconds = timed(lambda: model.detect(image))
    return len(found), seconds, number(peak_megabytes() - image.nbytes / 1e6, " MB")
