"""`fiddlehead demo`."""

import time
from pathlib import Path
from statistics import median
from typing import Annotated

from cyclopts import Parameter

from fiddlehead import _core, api
from fiddlehead.cli.console import progress
from fiddlehead.evaluation import evaluate
from fiddlehead.files import check_writable
from fiddlehead.report.drawing import draw_detections, picture_format, save_picture
from fiddlehead.scenes import scene
from fiddlehead.tables import printable

TRAINING_SCENES = 16
TEST_SCENES = 16
SIZE = (900, 420)
OBJECTS = 8


def demo(*, output: Annotated[Path, Parameter(alias="-o")] = Path("fiddlehead-demo.png")) -> None:
    """Draw cluttered scenes, learn the two parts in them, and find those in new scenes. It needs no data.

    Example: `fiddlehead demo -o demo.png`

    Parameters
    ----------
    output
        Where to save a picture of the detections.
    """
    picture_format(output)
    check_writable(output)
    scenes = [
        scene(seed, size=SIZE, count=OBJECTS, parts=("key", "bracket")) for seed in range(TRAINING_SCENES + TEST_SCENES)
    ]
    training, unseen = scenes[:TRAINING_SCENES], scenes[TRAINING_SCENES:]

    start = time.perf_counter()
    with progress() as on_progress:
        model = api.train(training, on_progress=on_progress)
    training_seconds = time.perf_counter() - start

    seconds = []
    for sample in unseen:
        start = time.perf_counter()
        found = model.detect(sample.image)
        seconds.append(time.perf_counter() - start)
    save_picture(draw_detections(unseen[-1].image, found), output)

    print(f"Trained on {len(training)} drawn scenes in {training_seconds:.1f} s")
    print(f"Detected in {1000 * median(seconds):.1f} ms per {SIZE[0]}×{SIZE[1]} scene, with {_core.instruction_set()}")
    print(f"\nOn {len(unseen)} scenes that it had not seen:\n{evaluate(model, unseen).table()}\n")
    print(f"Saved {printable(str(output))}. For your own images, run: fiddlehead train FOLDER -o my.model")
