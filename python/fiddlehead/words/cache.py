"""Keeps the results of slow steps on disk, each under a hash of everything that it was made from."""

import hashlib
import io
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np

from fiddlehead import _core
from fiddlehead.errors import FiddleheadError
from fiddlehead.files import write_atomically
from fiddlehead.model_file import Arrays


def digest(parts: Iterable[object]) -> str:
    """A hash of arrays' contents and of other values' reprs."""
    hasher = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            hasher.update(f"{part.dtype}{part.shape}".encode())
            hasher.update(np.ascontiguousarray(part).data)
        else:
            hasher.update(f"{part!a}\0".encode())
    return hasher.hexdigest()


class Cache:
    """A folder of entries, or with no folder, nothing. Any number of threads and processes may share one."""

    def __init__(self, folder: str | os.PathLike[str] | None = None) -> None:
        self.folder = None if folder is None else Path(os.path.expanduser(folder))  # noqa: PTH111 (Path's can raise)

    def through(self, kind: str, sources: Iterable[object], make: Callable[[], Arrays]) -> Arrays:
        """What `make` returns, which `sources` must determine. A damaged entry is made again."""
        if self.folder is None:
            return make()
        from zipfile import BadZipFile

        path = self.folder / kind / f"{digest([_core.__version__, digest(sources)])}.npz"
        unreadable = OSError, EOFError, ValueError, RuntimeError, BadZipFile
        with suppress(*unreadable), path.open("rb") as file, np.lib.npyio.NpzFile(file) as entry:
            return dict(entry)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except (OSError, ValueError) as error:
            raise FiddleheadError(f"{self.folder}: cannot hold the cache: {error}") from error
        arrays = make()
        content = io.BytesIO()
        np.savez(content, **arrays)  # type: ignore[arg-type]
        write_atomically(path, content.getvalue())
        return arrays
