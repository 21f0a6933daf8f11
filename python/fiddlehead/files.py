"""Writes a file whole or not at all."""

import os
import secrets
from pathlib import Path

from fiddlehead.errors import FiddleheadError


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    """Replaces `path` in one step, so that a killed process leaves the earlier file whole."""
    target = Path(path).resolve()
    draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        try:
            with draft.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise FiddleheadError(f"{path}: cannot be written: {error.strerror}") from error
