"""What an experiment gives."""

from collections.abc import Sequence
from dataclasses import dataclass

from PIL import Image

from fiddlehead.tables import Table, Tabular


@dataclass(frozen=True, repr=False)
class Result(Tabular):
    title: str
    table: Table
    notes: Sequence[str] = ()
    picture: Image.Image | None = None

    def blocks(self) -> list[str | Table]:
        return [self.title, self.table, *self.notes]
