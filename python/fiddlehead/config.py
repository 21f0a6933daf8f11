"""Declares a setting once, with its type, default, range and help text."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Self, TypeVar

T = TypeVar("T")


def setting(default: T, help: str, *, low: float | None = None, high: float | None = None) -> T:
    """A field of a settings class. Its annotation is its type; a `Literal` lists its choices."""
    return field(default=default, metadata={"help": help, "low": low, "high": high})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What every method shares. Each method extends it, with its own presets."""

    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}

    preset: Literal["paper"] | None = setting(None, "Start from the published method's settings.")
    rotations: bool = setting(True, "Find objects at every rotation, or only upright.")
    seed: int = setting(0, "The same seed and data give the same model.", low=0, high=2**63 - 1)

    @classmethod
    def resolve(cls, values: Mapping[str, Any]) -> Self:
        """The defaults, overridden by the preset that `values` names, overridden by `values`."""
        return cls(**{**cls.presets.get(values.get("preset") or "", {}), **values})

    def contradictions(self) -> list[str]:
        """One message for each pair of settings that cannot hold together, naming both."""
        return []
