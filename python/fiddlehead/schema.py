"""Checks plain values, from keywords, TOML or a model's header, against type annotations."""

import json
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from functools import cache
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from fiddlehead.phrases import either

NOUNS = {int: "a whole number", float: "a number", str: "text"}


class MismatchError(ValueError):
    """A value is not of the annotated type."""


class FieldError(MismatchError):
    """A table is in the right place, but one of its fields is wrong. The message names it."""


@cache
def annotations(record: type) -> dict[str, Any]:
    """The type of each field of a dataclass."""
    hints = get_type_hints(record)
    return {field.name: hints[field.name] for field in fields(record)}


def alternatives(annotation: Any) -> tuple[Any, ...]:
    """The members of a union, or else the one type."""
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)


def is_mapping(annotation: Any) -> bool:
    return get_origin(annotation) in (Mapping, dict)


def is_sequence(annotation: Any) -> bool:
    return get_origin(annotation) in (Sequence, list, tuple)


def length(annotation: Any) -> int | None:
    """How many items a tuple of fixed length has."""
    members = get_args(annotation)
    return len(members) if get_origin(annotation) is tuple and ... not in members else None


def choices(annotation: Any) -> list[str]:
    """Each thing that a value may be, in words."""
    words: list[str] = []
    for option in alternatives(annotation):
        members = get_args(option)
        if get_origin(option) is Literal:
            words += map(json.dumps, members)
        elif option is bool:
            words += ["true", "false"]
        elif is_sequence(option):
            words.append(f"a list of {length(option) or 'items'} that are each {describe(members[0])}")
        elif option is not NoneType and not is_mapping(option):
            words.append(NOUNS.get(option, "a table"))
    return words


def describe(annotation: Any) -> str:
    """The type in words, to follow "must be"."""
    if is_mapping(annotation):
        return "a table"
    return either(choices(annotation)) + (
        ", or one for each class" if any(map(is_mapping, alternatives(annotation))) else ""
    )


def conform(value: Any, annotation: Any) -> Any:
    """Returns `value` made of built-in types alone, with tuples for lists, or raises `MismatchError`."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if annotation is Any:
        return value
    for option in alternatives(annotation):
        try:
            return _conform_to_one(value, option)
        except FieldError:
            raise
        except (MismatchError, OverflowError):
            continue
    raise MismatchError(f"must be {describe(annotation)}, not {value!r:.60}")


def _conform_to_one(value: Any, annotation: Any) -> Any:
    members = get_args(annotation)
    if get_origin(annotation) is Literal:
        for choice in members:
            if isinstance(value, bool) == isinstance(choice, bool) and value == choice:
                return choice
    elif is_mapping(annotation):
        if isinstance(value, Mapping):
            return {conform(key, members[0]): conform(item, members[1]) for key, item in value.items()}
    elif is_sequence(annotation):
        if isinstance(value, list | tuple | set | frozenset) and length(annotation) in (None, len(value)):
            kinds = members if length(annotation) else members[:1] * len(value)
            return tuple(map(conform, value, kinds))
    elif is_dataclass(annotation):
        if isinstance(value, Mapping):
            return _record(value, annotation)
    elif annotation in (int, float):
        is_number = isinstance(value, Integral if annotation is int else Real) and not isinstance(value, bool)
        if is_number and math.isfinite(value):
            return annotation(value)
    elif annotation is str and isinstance(value, os.PathLike):
        return os.fspath(value)
    elif isinstance(value, annotation):
        return value
    raise MismatchError


def _record(value: Mapping[str, Any], record: Any) -> Any:
    kinds = annotations(record)
    if odd := sorted(value.keys() ^ kinds.keys()):
        raise FieldError(f"{'has an unknown' if odd[0] in value else 'lacks the'} field {odd[0]!r:.60}")
    conformed = {}
    for name, kind in kinds.items():
        try:
            conformed[name] = conform(value[name], kind)
        except MismatchError as error:
            raise FieldError(f"has a field {name} that {error}") from None
    return record(**conformed)
