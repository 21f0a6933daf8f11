"""One table, shown as text in a terminal and as HTML in a notebook or a report."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from unicodedata import combining, east_asian_width


def printable(text: str) -> str:
    """Spells out control characters, so that a class or file name cannot steer a terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def figure(value: float, pattern: str = "{:.3f}") -> str:
    """A measurement, or a dash where there was nothing to measure."""
    return "-" if math.isnan(value) else pattern.format(value)


def _columns(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if combining(c) else 2 if east_asian_width(c) in "WF" else 1 for c in text)


@dataclass(frozen=True)
class Table:
    """Rows under a header. The first `left` columns hold words and are set left; the rest hold figures."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    left: int = 1

    def _cells(self) -> list[list[str]]:
        return [[printable(str(cell)) for cell in row] for row in (self.header, *self.rows)]

    def __str__(self) -> str:
        cells = self._cells()
        widths = [max(map(_columns, column)) for column in zip(*cells, strict=True)]

        def padded(index: int, cell: str) -> str:
            gap = " " * (widths[index] - _columns(cell))
            return cell + gap if index < self.left else gap + cell

        return "\n".join("  ".join(padded(*cell) for cell in enumerate(row)).rstrip() for row in cells)

    def html(self) -> str:
        def line(tag: str, row: list[str]) -> str:
            sides = ["left" if index < self.left else "right" for index in range(len(row))]
            cells = (
                f'<{tag} style="text-align:{side}">{escape(cell)}</{tag}>'
                for side, cell in zip(sides, row, strict=True)
            )
            return f"<tr>{''.join(cells)}</tr>"

        header, *rows = self._cells()
        return (
            f"<table><thead>{line('th', header)}</thead><tbody>{''.join(line('td', r) for r in rows)}</tbody></table>"
        )


class Tabular:
    """Gives a class a repr and a notebook view, both made of its `blocks`."""

    def blocks(self) -> list[str | Table]:
        """Lines of text and tables, in order."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n".join(printable(block) if isinstance(block, str) else str(block) for block in self.blocks())

    def _repr_html_(self) -> str:
        return "".join(
            f"<p>{escape(printable(block))}</p>" if isinstance(block, str) else block.html()
            for block in self.blocks()
            if block != ""
        )
