"""The `fiddlehead` command. Results go to standard output; progress and errors go to standard error."""

import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from cyclopts import App, Parameter

from fiddlehead import __version__
from fiddlehead.cli.console import say
from fiddlehead.errors import FiddleheadError

# Each is the function of that name in the module of that name.
COMMANDS = ["demo", "inspect", "train", "evaluate", "detect", "paper"]

INTERRUPTED = 130
PIPE_CLOSED = 141


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs one command and returns its exit status."""
    app = App(
        name="fiddlehead",
        help="Learns an object from a few labelled images and finds it at any rotation, on a CPU.\n\n"
        "Example: `fiddlehead demo`",
        version=__version__,
        default_parameter=Parameter(negative=(), show_default=False),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    arguments = sys.argv[1:] if arguments is None else arguments
    # Importing only the command that runs keeps start-up short.
    for order, name in enumerate([name for name in COMMANDS if name in arguments[:1]] or COMMANDS):
        app.command(getattr(import_module(f"{__name__}.{name}"), name))
        app[name].sort_key = order
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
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
