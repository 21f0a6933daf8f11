"""The `fiddlehead` command. Results go to standard output; progress and errors go to standard error."""

import os
import sys
from collections.abc import Sequence

from cyclopts import App, Parameter

from fiddlehead import __version__
from fiddlehead.cli.console import say
from fiddlehead.errors import FiddleheadError

# Each is the function of that name in the module of that name, imported only when it runs.
COMMANDS = {
    "demo": "Train and detect on drawn scenes. It needs no data.",
    "inspect": "Say what a model knows, or what a dataset holds.",
    "evaluate": "Measure a model on labelled images.",
}

INTERRUPTED = 130
PIPE_CLOSED = 141


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs one command and returns its exit status."""
    app = App(
        name="fiddlehead",
        help="Learns an object from a few labelled images and finds it at any rotation, on a CPU.\n\n"
        "Example: `fiddlehead demo`",
        version=__version__,
        default_parameter=Parameter(negative=()),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    for order, (name, summary) in enumerate(COMMANDS.items()):
        app.command(f"fiddlehead.cli.{name}:{name}", name=name, help=summary, sort_key=order)
    try:
        status = app(arguments)
        sys.stdout.flush()
    except FiddleheadError as error:
        say(f"fiddlehead: {error}")
        return 1
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # Python flushes standard output once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    return int(status or 0)
