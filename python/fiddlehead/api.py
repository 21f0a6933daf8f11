"""`train` and `load`, which pick the method."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal

from fiddlehead import model_file
from fiddlehead.config import Options, Settings, declarations, read_config, refuse, setting, unknown
from fiddlehead.datasets import Sample, check_images
from fiddlehead.errors import DatasetError, FiddleheadError, SettingError
from fiddlehead.model import Model, OnProgress, checked_samples

METHODS = {"ferns": "FernModel", "words": "WordsModel"}

Method = Literal["ferns", "words"]
Config = str | os.PathLike[str] | Mapping[str, Any] | Settings


@dataclass(frozen=True, kw_only=True)
class Loading(Options):
    """The options of `load`."""

    threads: int | None = setting(None, "How many threads the model uses. By default, every core.", low=1, high=1024)


def model_type(method: str) -> type[Model[Any]]:
    """The model class of a method, imported on first use."""
    if not isinstance(method, str) or method not in METHODS:
        raise SettingError(unknown("method", method, METHODS))
    kind: type[Model[Any]] = getattr(import_module(f"fiddlehead.{method}"), METHODS[method])
    return kind


def _values_of(config: Config | None) -> Mapping[str, Any]:
    if isinstance(config, str | os.PathLike):
        return read_config(config)
    if isinstance(config, Settings):
        method = next((name for name in METHODS if type(config) is model_type(name).settings_type), "ferns")
        return {"method": method, **config.changes()}
    if config is None or isinstance(config, Mapping):
        return config or {}
    raise SettingError(f"config is a TOML file, a dictionary or a model's settings, not {config!r:.60}")


def choose(config: Config | None, keywords: Mapping[str, Any]) -> tuple[type[Model[Any]], Settings]:
    """The method and its checked settings, from `config` overridden by `keywords`."""
    values = {**_values_of(config), **keywords}
    kind = model_type(values.pop("method", "ferns"))
    misplaced = {
        name: f"{name} is a setting of method {other!r}, not of {kind.method!r}"
        for name in values.keys() - declarations(kind.settings_type).keys()
        for other in METHODS
        if name in declarations(model_type(other).settings_type)
    }
    problems = sorted(misplaced.values())
    try:
        settings = kind.settings_type.resolve({name: values[name] for name in values if name not in misplaced})
    except SettingError as error:
        problems += error.args
    refuse(problems)
    return kind, settings


def train(
    data: Sequence[Sample],
    config: Config | None = None,
    *,
    method: Method | None = None,
    on_progress: OnProgress | None = None,
    **settings: Any,
) -> Model[Any]:
    """Learns every class that is labelled in `data`.

    Args:
        data: Any sequence of samples, such as `load_dataset` returns.
        config: Settings in a TOML file or a dictionary, or another model's `settings`.
        method: "ferns", the default, for rigid shapes at any rotation; "words" for objects seen from any side.
        on_progress: Called now and then with the stage's name and the fraction of it that is done.
        settings: These override `config`.
    """
    kind, chosen = choose(config, settings if method is None else {**settings, "method": method})
    samples = checked_samples(data)
    classes = sorted({name for sample in samples for name in sample.objects.labels[~sample.objects.difficult].tolist()})
    if not classes:
        raise DatasetError(f"nothing to learn: the {len(samples)} images have no labelled object that is not difficult")
    if len(classes) > model_file.MAX_CLASSES:
        raise DatasetError(f"the labels name {len(classes)} classes, and the limit is {model_file.MAX_CLASSES}")
    refuse(chosen.unknown_classes(classes))
    check_images(samples)
    return kind.train(samples, chosen, on_progress)


def from_bytes(content: bytes, threads: int | None = None) -> Model[Any]:
    """The model that `Model.to_bytes` wrote."""
    try:
        header, arrays = model_file.unpack(content)
        kind = model_type(header.method)
        return kind(
            classes=header.classes,
            settings=kind.settings_type.resolve(header.settings),
            white=header.white,
            parameters=header.parameters,
            arrays=arrays,
            threads=threads,
        )
    except SettingError as error:
        raise model_file.damaged(error) from error
    except (LookupError, TypeError, ValueError, OverflowError) as error:
        raise model_file.damaged(repr(error)) from error


def load(path: str | os.PathLike[str], threads: int | None = None) -> Model[Any]:
    """Reads a model file, and checks all of it. `threads` is how many the model may use; by default, every core."""
    threads = Loading(threads=threads).threads
    try:
        return from_bytes(model_file.read(path), threads)
    except FiddleheadError as error:
        raise type(error)(f"{path}: {error}") from error
