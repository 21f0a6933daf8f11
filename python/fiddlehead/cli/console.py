"""Messages and progress, on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from fiddlehead.model import OnProgress
from fiddlehead.tables import printable


def say(message: str) -> None:
    print(*map(printable, message.split("\n")), sep="\n", file=sys.stderr)


@contextmanager
def progress() -> Iterator[OnProgress | None]:
    """A callback that draws a progress bar, or None where standard error is not a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = (
        TextColumn("{task.description:28.28}", markup=False),
        BarColumn(24),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    console = Console(stderr=True, soft_wrap=True)
    # Rich would otherwise send piped results to the terminal that the bar is on.
    with Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        task = bar.add_task("starting", total=1)
        # Rich stops the clock of a task that reaches its total, and more stages may follow.
        yield lambda stage, done: bar.update(task, description=printable(stage), completed=min(done, 0.999))
