"""The benchmark: `python benches/benchmark [PART ...]`. docs/speed.md gives its method."""

import json
import os
import platform
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import Annotated

import cyclopts

import accuracy
import against_dlib
import drawn
import recipes
import speed
import words
from fiddlehead import __version__, _core
from run import Run
from tables import print_tables

PARTS = {
    "planes": accuracy.planes,
    "planes-turned": accuracy.planes_turned,
    "planes-corners": accuracy.planes_corners,
    "planes-3": accuracy.planes_3,
    "planes-1": accuracy.planes_1,
    "planes-tenfold": accuracy.planes_tenfold,
    "tubes": accuracy.tubes,
    "screws": accuracy.screws,
    "motorbikes": accuracy.motorbikes,
    "motorbikes-upright": accuracy.motorbikes_upright,
    "uiuc": accuracy.uiuc,
    "precision": drawn.precision,
    "dlib": against_dlib.planes,
    "training-planes": partial(against_dlib.training, recipe=recipes.PLANES),
    "training-tubes": partial(against_dlib.training, recipe=recipes.TUBES),
    "training-motorbikes": partial(against_dlib.training, recipe=recipes.MOTORBIKES),
    "yolo-planes": speed.planes,
    "yolo-motorbikes": speed.motorbikes,
    "yolo-tubes": speed.tubes,
    "yolo-screws": speed.screws,
    "conveyor": drawn.conveyor,
    "threads": speed.two_threads,
    "process": speed.whole_process,
    "sizes": speed.sizes,
    "command-line": speed.command_line,
    "textures": speed.textures,
    "narrower": speed.narrower,
    "instruction-sets": speed.instruction_sets,
    "stages": speed.stages,
    "survey": speed.survey,
    "words": partial(words.accuracy, recipe=words.DEFAULT),
    "words-paper": partial(words.accuracy, recipe=words.PAPER),
    "words-speed": words.speed,
    "words-kmeans": words.kmeans,
}
DATA = Path(os.environ.get("FIDDLEHEAD_DATA", Path(__file__).resolve().parents[3] / "shared" / "data"))
CACHE = Path.home() / ".cache" / "fiddlehead-benchmark"

app = cyclopts.App(name="python benches/benchmark", help_epilogue=f"Parts: {', '.join(PARTS)}")


@app.default
def main(
    *parts: str,
    peers: bool = True,
    images: int | None = None,
    held_out: bool = False,
    reuse: bool = False,
    settings: Annotated[str, cyclopts.Parameter(json_dict=False)] = "{}",
    data: Path = DATA,
    cache: Path = CACHE,
) -> None:
    """Prints accuracy, time and memory beside the peers', as Markdown tables.

    Parameters
    ----------
    parts
        Names or patterns, such as planes, 'yolo-*' or '*'. By default, dlib.
    peers
        Measure dlib and YOLO too.
    images
        Use only this many test images of each set, evenly spaced.
    held_out
        Train on 70% of each training set and test on the rest, for choosing settings.
    reuse
        Take the models, and their training times, from an earlier run.
    settings
        Training settings, as a JSON object.
    data
        The folder of reference data.
    cache
        Where models and the exported peer are kept.
    """
    for pattern in parts:
        if not any(fnmatch(name, pattern) for name in PARTS):
            raise SystemExit(f"No part is called {pattern}. The parts are: {', '.join(PARTS)}")
    cache.mkdir(parents=True, exist_ok=True)
    run = Run(data, cache, peers, reuse, held_out, images, json.loads(settings))
    print(f"fiddlehead {__version__} on {os.cpu_count()} {platform.machine()} cores with {_core.instruction_set()}")
    if held_out:
        print("Figures are on held-out training images.")
    chosen = [part for name, part in PARTS.items() if any(fnmatch(name, pattern) for pattern in parts or ["dlib"])]
    print_tables(row for part in chosen for row in part(run))


if __name__ == "__main__":
    app()
