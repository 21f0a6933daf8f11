"""A sequence of labelled images that knows where it came from."""

from collections.abc import Iterable, Sequence
from typing import overload

from fiddlehead.datasets.sample import Sample


class Dataset(Sequence[Sample]):
    """Samples, with the format and the split that they were read from."""

    def __init__(self, samples: Iterable[Sample], *, format: str | None = None, split: str | None = None) -> None:
        self._samples = list(samples)
        self.format = format
        self.split = split

    @property
    def classes(self) -> list[str]:
        return sorted({str(label) for sample in self for label in sample.objects.labels})

    def __len__(self) -> int:
        return len(self._samples)

    @overload
    def __getitem__(self, index: int) -> Sample: ...
    @overload
    def __getitem__(self, index: slice) -> "Dataset": ...
    def __getitem__(self, index: int | slice) -> "Sample | Dataset":
        if isinstance(index, slice):
            return Dataset(self._samples[index], format=self.format, split=self.split)
        return self._samples[index]
