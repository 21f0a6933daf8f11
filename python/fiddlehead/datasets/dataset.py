"""A sequence of labelled images that knows where it came from."""

from collections.abc import Iterable, Iterator, Sequence
from typing import overload

from fiddlehead.datasets import summary
from fiddlehead.datasets.sample import Sample
from fiddlehead.errors import DatasetError
from fiddlehead.phrases import counted
from fiddlehead.tables import Table, Tabular


class Dataset(Tabular, Sequence[Sample]):
    """Samples, with the format and split that they were read from, and notes on what was assumed or left out."""

    def __init__(
        self,
        samples: Iterable[Sample] = (),
        *,
        format: str | None = None,
        split: str | None = None,
        notes: Iterable[str] = (),
    ) -> None:
        self._samples = list(samples)
        for index, sample in enumerate(self._samples):
            if not isinstance(sample, Sample):
                raise DatasetError(f"item {index} is of type {type(sample).__name__}: make it a Sample(image, boxes)")
        self.format = format
        self.split = split
        self.notes = list(notes)

    @property
    def classes(self) -> list[str]:
        """The names of the classes that have an object, sorted."""
        return sorted({name for sample in self for name in sample.objects.labels.tolist()})

    def __len__(self) -> int:
        return len(self._samples)

    def __iter__(self) -> Iterator[Sample]:
        return iter(self._samples)

    @overload
    def __getitem__(self, index: int) -> Sample: ...
    @overload
    def __getitem__(self, index: slice) -> "Dataset": ...
    def __getitem__(self, index: int | slice) -> "Sample | Dataset":
        if isinstance(index, slice):
            return Dataset(self._samples[index], format=self.format, split=self.split, notes=self.notes)
        return self._samples[index]

    def __add__(self, other: Iterable[Sample]) -> "Dataset":
        """Both, in order. The format and the split are kept where they agree."""
        added = other if isinstance(other, Dataset) else Dataset(other)
        return Dataset(
            [*self, *added],
            format=self.format if self.format == added.format else None,
            split=self.split if self.split == added.split else None,
            notes=dict.fromkeys(self.notes + added.notes),
        )

    def blocks(self) -> list[str | Table]:
        classes = summary.summarise(self)
        empty = sum(not len(sample.objects) for sample in self)
        facts = [
            counted(len(self), "image") + (f" ({empty:,} with no object)" if empty else ""),
            counted(sum(one.objects for one in classes), "object"),
            *([f"format {self.format}"] if self.format else []),
            *([f"split {self.split}"] if self.split else []),
        ]
        return [
            f"Dataset: {', '.join(facts)}",
            *([summary.table(classes)] if classes else []),
            *(f"Problem in {one.name}: {problem}" for one in classes for problem in one.problems),
            *(f"Note: {note}" for note in self.notes),
        ]


def divided(samples: Dataset) -> tuple[Dataset, Dataset]:
    """A part to train on and one held out, which is 3 of 10 runs of neighbours: neighbours often show one scene."""
    sides: tuple[list[Sample], list[Sample]] = [], []
    for index, sample in enumerate(samples):
        sides[index * 10 // len(samples) in (1, 5, 8)].append(sample)
    return Dataset(sides[0], format=samples.format), Dataset(sides[1], format=samples.format)
