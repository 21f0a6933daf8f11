"""Keeps the workers busy a few jobs ahead, and gives their results in order."""

import os
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from copy import copy
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from fiddlehead.batch.inputs import Input, expand, expand_all
from fiddlehead.batch.tasks import Planner, Result, Task
from fiddlehead.batch.workers import Cluster, ClusterError, Pending, Threads
from fiddlehead.detections import Detections
from fiddlehead.errors import FiddleheadError
from fiddlehead.images import ImageSource
from fiddlehead.model import Model, OnProgress
from fiddlehead.rasters.windows import join

T = TypeVar("T")
Source = Input | ImageSource


def detect_all(
    model: Model[Any],
    inputs: Source | Iterable[Source],
    *,
    client: Any = None,
    bgr: bool = False,
    on_progress: OnProgress | None = None,
    **options: Any,
) -> Generator[Result, None, None]:
    """Yields a `Result` for each image and each frame of a video, in order, as soon as it is ready.

    `inputs` are files, folders, globs, arrays or PIL images. `options` are those of `Model.detect`. An input that
    cannot be read gives a result with an `error`, and the rest go on. A Dask `client`'s workers do the searching.
    """
    planner = Planner(model, model.search(**options), bgr, remote=client is not None)
    return _results(planner, _sources(inputs), client, on_progress)


def _sources(inputs: Any) -> Iterable[Source]:
    if isinstance(inputs, str | os.PathLike | np.ndarray) or not isinstance(inputs, Iterable):
        inputs = [inputs]
    if not isinstance(inputs, Sequence):
        # A camera fills one buffer again and again, while earlier frames still wait here.
        return _expanded(map(copy, inputs))
    return expand_all(inputs) if all(isinstance(one, str | os.PathLike) for one in inputs) else list(_expanded(inputs))


def _expanded(inputs: Iterable[Source]) -> Iterator[Source]:
    for one in inputs:
        yield from expand(one) if isinstance(one, str | os.PathLike) else [one]


def _results(
    planner: Planner, sources: Iterable[Source], client: Any, on_progress: OnProgress | None
) -> Generator[Result, None, None]:
    model = planner.model
    with closing(Threads(model) if client is None else Cluster(model, client)) as workers:
        submitted: Iterator[tuple[int, Task, Pending]] = (
            (index, task, pending)
            for index, source in enumerate(sources)
            for task in planner.tasks(source, index)
            for pending in (map(workers.submit, task.jobs) if task.jobs else [Detections])
        )
        parts: list[Detections] = []
        failure = None
        for index, task, pending in _delayed(submitted, workers.ahead):
            try:
                parts.append(pending())
            except ClusterError:
                raise
            except FiddleheadError as error:
                parts.append(Detections())
                failure = failure or _naming(task.result, error)
            share = len(parts) / max(len(task.jobs), 1)
            if on_progress:
                done = (index + task.done * share) / len(sources) if isinstance(sources, Sequence) else 0
                on_progress(task.result.name, done)
            if share == 1:
                found = join(task.windows, parts)
                found.classes = model.classes
                yield replace(task.result, _found=found, error=task.result.error or failure)
                parts, failure = [], None


def _delayed(items: Iterable[T], ahead: int) -> Iterator[T]:
    """The same items, each given once `ahead` more have been drawn."""
    waiting: deque[T] = deque()
    for item in items:
        waiting.append(item)
        if len(waiting) > ahead:
            yield waiting.popleft()
    yield from waiting


def _naming(result: Result, error: FiddleheadError) -> FiddleheadError:
    """`error`, with the input's name in it."""
    place = str(result.path or f"input {result.name}")
    return error if place in str(error) else type(error)(f"{place}: {error}")
