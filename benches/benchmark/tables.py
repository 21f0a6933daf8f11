"""Prints figures as Markdown tables."""

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

import numpy as np


class Row(NamedTuple):
    table: str
    cells: dict[str, str | None]
    """By column. None stands for a figure that was not measured."""


def number(value: float | None, unit: str = "") -> str | None:
    """Three significant digits."""
    if value is None or np.isnan(value):
        return None
    return np.format_float_positional(value, precision=3, fractional=False, trim="-") + unit


def milliseconds(seconds: float | None) -> str | None:
    return None if seconds is None else number(1000 * seconds, " ms")


def ratio(slower: float | None, faster: float) -> str | None:
    return None if slower is None else number(slower / faster, "×")


def print_tables(rows: Iterable[Row]) -> None:
    """Prints each run of rows that share a table, without the columns that none of them fills."""
    for title, run in groupby(rows, key=lambda row: row.table):
        body = [row.cells for row in run]
        columns = [name for name in {name: None for cells in body for name in cells} if any(c.get(name) for c in body)]
        lines = [columns, *([cells.get(name) or "" for name in columns] for cells in body)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        print(f"\n### {title}\n")
        for line in lines:
            print("|", " | ".join(map(str.ljust, line, widths)), "|", flush=True)
