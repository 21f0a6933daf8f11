"""Declares a setting once, with its type, default, range and help text.

Validation, the TOML file, the command line's flags and the reference page all come from that declaration.
"""

import json
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, ClassVar, Literal, Self, TypeVar

from fiddlehead.errors import SettingError
from fiddlehead.schema import MismatchError, annotations, conform

T = TypeVar("T")

MAX_CONFIG_BYTES = 1 << 18


def setting(default: T, help: str, *, low: float | None = None, high: float | None = None) -> T:
    """A field of a settings class. Its annotation is its type; a `Literal` lists its choices."""
    return field(default=default, metadata={"help": help, "low": low, "high": high})


@dataclass(frozen=True)
class Declaration:
    """All that is known of one setting."""

    name: str
    annotation: Any
    default: Any
    help: str
    low: float | None
    high: float | None

    @property
    def range(self) -> str:
        """The bounds in words, or nothing where there are none."""
        if self.low is None:
            return "" if self.high is None else f"at most {self.high}"
        return f"at least {self.low}" if self.high is None else f"from {self.low} to {self.high}"

    def checked(self, value: Any) -> Any:
        """`value` in built-in types. Raises `MismatchError` where its type or range is wrong."""
        value = conform(value, self.annotation)
        for number in _numbers(value):
            if (self.low is not None and number < self.low) or (self.high is not None and number > self.high):
                raise MismatchError(f"must be {self.range}, not {number}")
        return value


def _numbers(value: Any) -> Iterator[float]:
    if isinstance(value, dict | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _numbers(item)
    elif type(value) in (int, float):
        yield value


def declarations(options: type) -> dict[str, Declaration]:
    """The settings of an `Options` class, by name."""
    kinds = annotations(options)
    return {one.name: Declaration(one.name, kinds[one.name], one.default, **one.metadata) for one in fields(options)}


def spelt(value: Any) -> str:
    """A setting's value as a flag or a TOML file would give it."""
    return "none" if value is None else json.dumps(value, ensure_ascii=False)


def unknown(noun: str, name: object, known: Collection[str]) -> str:
    """Says that there is no such name, and what may have been meant."""
    from difflib import get_close_matches

    close = get_close_matches(str(name), known, n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(known)}"
    return f"there is no {noun} {name!r}: {hint}"


def refuse(problems: Iterable[str]) -> None:
    """Raises one error that lists all `problems`, if there are any."""
    if problems := list(problems):
        raise SettingError(*problems)


@dataclass(frozen=True, kw_only=True)
class Options:
    """A set of declared settings. An instance that exists is valid."""

    noun: ClassVar[str] = "setting"

    def __post_init__(self) -> None:
        valid, problems = self._sift(vars(self))
        refuse(problems)
        vars(self).update(valid)
        refuse(self.contradictions())

    @classmethod
    def _sift(cls, values: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
        declared = declarations(cls)
        valid, problems = {}, []
        for name, value in values.items():
            if name not in declared:
                problems.append(unknown(cls.noun, name, declared))
            elif value is declared[name].default:
                valid[name] = value
            else:
                try:
                    valid[name] = declared[name].checked(value)
                except MismatchError as error:
                    problems.append(f"{name} {error}")
        return valid, problems

    @classmethod
    def resolve(cls, values: Mapping[str, Any]) -> Self:
        """The defaults, overridden by `values`. One error lists all that is wrong with them."""
        valid, problems = cls._sift(values)
        try:
            resolved = cls(**valid)
        except SettingError as error:
            problems += error.args
        refuse(problems)
        return resolved

    def contradictions(self) -> list[str]:
        """One message for each pair of settings that cannot hold together, naming both."""
        return []

    def unknown_classes(self, classes: Collection[str]) -> list[str]:
        """One message for each class that a per-class setting names and `classes` lacks."""
        return [
            f"{name}: {unknown('class', key, classes)}"
            for name, value in vars(self).items()
            if isinstance(value, Mapping)
            for key in value
            if key not in classes
        ]


@dataclass(frozen=True, kw_only=True)
class Settings(Options):
    """What every method shares. Each method extends it, with its own presets."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}

    preset: Literal["paper"] | None = setting(None, "Start from the published method's settings.")
    rotations: bool = setting(True, "Find objects at every rotation, or only upright.")
    seed: int = setting(0, "The same seed and data give the same model.", low=0, high=2**63 - 1)

    @classmethod
    def resolve(cls, values: Mapping[str, Any]) -> Self:
        """The defaults, overridden by the preset that `values` names, overridden by `values`."""
        return super().resolve({**cls.presets.get(str(values.get("preset")), {}), **values})

    def changes(self) -> dict[str, Any]:
        """The fewest values that `resolve` to these settings."""
        usual = vars(self.resolve({"preset": self.preset})) | {"preset": None}
        return {name: value for name, value in vars(self).items() if value != usual[name]}


def read_config(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The settings in a TOML file, not yet checked."""
    import tomllib

    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_CONFIG_BYTES + 1)
        if len(content) > MAX_CONFIG_BYTES:
            raise SettingError(f"{path}: a settings file holds at most {MAX_CONFIG_BYTES} bytes")
        return tomllib.loads(content.decode("utf-8-sig"))
    except OSError as error:
        raise SettingError(f"{path}: cannot be read: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise SettingError(f"{path}: not TOML in UTF-8: {error}") from error
