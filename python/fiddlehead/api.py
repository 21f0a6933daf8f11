"""`train` and `load`, which pick the method."""

import json
import os
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from fiddlehead import _core
from fiddlehead.datasets import Sample
from fiddlehead.model import DTYPES, ClassInfo, HeldOut, Model, OnProgress

METHODS = {"ferns": "FernModel", "words": "WordsModel"}


def model_type(method: str) -> type[Model[Any]]:
    return getattr(import_module(f"fiddlehead.{method}"), METHODS[method])  # type: ignore[no-any-return]


def train(
    data: Sequence[Sample], *, method: str = "ferns", on_progress: OnProgress | None = None, **settings: Any
) -> Model[Any]:
    kind = model_type(method)
    return kind.train(data, kind.settings_type.resolve(settings), on_progress)


def load(path: str | os.PathLike[str], threads: int | None = None) -> Model[Any]:
    text, raw = _core.unpack(Path(path).read_bytes())
    header = json.loads(text)
    kind = model_type(header["method"])
    return kind(
        classes=[ClassInfo(**{**c, "held_out": c["held_out"] and HeldOut(**c["held_out"])}) for c in header["classes"]],
        settings=kind.settings_type.resolve(header["settings"]),
        white=header["white"],
        parameters=header["parameters"],
        arrays={name: np.frombuffer(data, DTYPES[dtype]).reshape(shape) for name, (dtype, shape, data) in raw.items()},
        threads=threads,
    )
