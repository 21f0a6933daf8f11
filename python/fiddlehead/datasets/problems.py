"""Gathers what is wrong with a dataset, so that all of it is reported at once."""

from collections.abc import Iterable

from fiddlehead.errors import DatasetError
from fiddlehead.tables import printable

LISTED = 200
# Reading stops here: a file with this many faults is in some other format.
MOST = 10_000
LONGEST_MESSAGE = 600


class Problems:
    """Messages, each of which names a file, a place and a cause."""

    def __init__(self, messages: Iterable[str] = ()) -> None:
        self.messages = list(messages)

    def add(self, message: str) -> None:
        self.messages.append(message if len(message) <= LONGEST_MESSAGE else message[:LONGEST_MESSAGE] + "…")

    @property
    def full(self) -> bool:
        return len(self.messages) >= MOST

    def raise_any(self) -> None:
        messages = [printable(message) for message in dict.fromkeys(self.messages)]
        if len(messages) == 1:
            raise DatasetError(messages[0])
        if messages:
            count = f"{'at least ' if self.full else ''}{len(messages):,}"
            rest = [f"and {len(messages) - LISTED:,} more"] if len(messages) > LISTED else []
            raise DatasetError("\n  ".join([f"the dataset has {count} problems:", *messages[:LISTED], *rest]))
