"""Picks one of a dataset's splits."""

import re
from collections.abc import Collection, Iterable
from typing import Literal

from fiddlehead.errors import DatasetError

Purpose = Literal["train", "test"]
_KINDS = {"training": "train", "valid": "val", "validation": "val", "testing": "test"}
_PREFERRED = {"train": ("train", "trainval", None), "test": ("test", "val", None)}


def kind_of(split: str | None) -> str | None:
    """`val` for `valid` and `val2017`, `test` for `test-rotated`, and so on."""
    if split is None:
        return None
    word = re.split(r"[^a-z]", split.lower())[0]
    return _KINDS.get(word, word)


def listed(splits: Iterable[str | None]) -> str:
    return ", ".join(sorted(filter(None, splits)))


def choose_split(splits: Collection[str | None], wanted: str | None, purpose: Purpose, source: str) -> str | None:
    """The split to read. None among `splits` stands for the files that are in none."""
    if wanted is not None:
        if wanted.lower() in splits:
            return wanted.lower()
        alike = [split for split in splits if wanted.isalpha() and kind_of(split) == kind_of(wanted)]
        if len(alike) == 1:
            return alike[0]
        has = f"its splits are {listed(splits)}" if any(splits) else "it has no splits"
        raise DatasetError(f"{source}: there is no split {wanted!r}: {has}")
    if len(splits) <= 1:
        return next(iter(splits), None)
    for kind in _PREFERRED[purpose]:
        alike = [split for split in splits if kind_of(split) == kind]
        plain = alike if len(alike) == 1 else [split for split in alike if split and split.isalpha()]
        if len(plain) == 1:
            return plain[0]
        if alike:
            break
    raise DatasetError(f"{source}: say which split to {purpose} on: its splits are {listed(splits)}")
