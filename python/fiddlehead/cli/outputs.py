"""Keeps a command's output off its inputs."""

from collections.abc import Iterable
from pathlib import Path

from fiddlehead.errors import FiddleheadError

LABEL_SUFFIXES = (".txt", ".json", ".xml", ".yaml", ".yml", ".csv", ".jsonl")


def check_is_no_input(output: Path, inputs: Iterable[Path | None]) -> None:
    """Refuses to write over one of `inputs`, or over what may be a label file in a folder among them."""
    if not output.exists():
        return
    holders = output.resolve().parents if output.suffix.lower() in LABEL_SUFFIXES else ()
    if any(path and path.exists() and (output.samefile(path) or path.resolve() in holders) for path in inputs):
        raise FiddleheadError(f"{output}: is among the inputs, and would be overwritten")
