"""Imports the libraries that only one feature needs."""

from importlib import import_module
from typing import Any

from fiddlehead.errors import MissingExtraError


def require(module: str, extra: str) -> Any:
    """Returns `module`, or says how to install the `extra` that brings it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"this needs {module}, which cannot be imported ({error}). "
            f'In your clone of fiddlehead, run: pip install ".[{extra}]"'
        ) from error
