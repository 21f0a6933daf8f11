"""Times calls and commands, and weighs their memory."""

import multiprocessing
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, TypeVar

import numpy as np

import fiddlehead as fh

T = TypeVar("T")


def timed(call: Callable[[], T]) -> tuple[T, float]:
    start = time.perf_counter()
    return call(), time.perf_counter() - start


def median_seconds(call: Callable[[], object], budget: float = 0.3) -> float:
    """The median of at least three calls, and of as many as fit in `budget` seconds, after one to warm up."""
    call()
    times: list[float] = []
    while len(times) < 3 or sum(times) < budget:
        times.append(timed(call)[1])
    return float(np.median(times))


def seconds_per_image(model: fh.Model, samples: Sequence[fh.Sample], **options: Any) -> float:
    """The mean, over decoded images, of each one's median time."""
    images = (sample.image for sample in samples)
    return float(np.mean([median_seconds(lambda image=image: model.detect(image, **options), 0) for image in images]))


def peak_megabytes() -> float:
    """The most memory that this process has held."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def in_new_process(job: Callable[..., T], *arguments: Any, environment: Mapping[str, str] | None = None) -> T:
    """Runs `job` where it has its own peak memory, and where the core has not yet read `environment`."""
    # A child of the fork server starts small. One that is spawned inherits this process's peak.
    context = multiprocessing.get_context("forkserver")
    with ProcessPoolExecutor(1, context, _set_environment, (environment or {},)) as process:
        return process.submit(job, *arguments).result()


def _set_environment(environment: Mapping[str, str]) -> None:
    os.environ.update(environment)


def command_seconds(*arguments: object, threads: int, budget: float = 0.3) -> float:
    """The time of a whole `fiddlehead` process."""
    command = [sys.executable, "-m", "fiddlehead", *map(str, arguments)]
    environment = os.environ | {"RAYON_NUM_THREADS": str(threads)}
    return median_seconds(
        lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=environment), budget
    )
