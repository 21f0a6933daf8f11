"""Lists the files in a folder, reads a file's start, and writes a file whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from fiddlehead.errors import FiddleheadError

# What desktops, archivers and network drives leave behind. Names that start with a dot are skipped too.
_LITTER = {"thumbs.db", "desktop.ini", "__macosx", "__pycache__", "@eadir"}
_READING = os.O_RDONLY | getattr(os, "O_BINARY", 0)


def list_files(folder: str | os.PathLike[str], *, skip_locked: bool = False) -> list[str]:
    """Every ordinary file under `folder`, sorted. Links are followed, except back into a folder that holds them."""
    files = []
    pending: list[tuple[str, tuple[tuple[int, int], ...]]] = [(os.fspath(folder), ())]
    while pending:
        current, ancestors = pending.pop()
        try:
            status = Path(current).stat()
            if (identity := (status.st_dev, status.st_ino)) in ancestors:
                continue
            with os.scandir(current) as entries:
                for entry in entries:
                    if (name := entry.name)[0] == "." or name.lower() in _LITTER:
                        continue
                    if entry.is_symlink() and not os.path.exists(entry):  # noqa: PTH110
                        continue
                    if entry.is_file():
                        files.append(entry.path)
                    elif entry.is_dir():
                        pending.append((entry.path, (*ancestors, identity)))
        except OSError as error:
            if not skip_locked:
                raise FiddleheadError(f"{current}: cannot be listed: {error.strerror}") from error
    return sorted(files)


def read_start(path: str, count: int) -> bytes:
    """Up to `count` bytes of an ordinary file. For a small one, this is quicker than `open` and `read`."""
    file = os.open(path, _READING)
    try:
        content = os.read(file, count)
        # A network drive may give less than it has.
        while len(content) < count and (more := os.read(file, count - len(content))):
            content += more
        return content
    finally:
        os.close(file)


@contextmanager
def writing_to(path: str | os.PathLike[str]) -> Iterator[None]:
    """Turns the system's refusal to write into an error that names `path`."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise FiddleheadError(f"{path}: cannot be written: {error.strerror}") from error


def _draft_of(path: str | os.PathLike[str]) -> tuple[Path, Path]:
    """The file that `path` stands for, and an unused name beside it."""
    target = Path(os.path.realpath(path))
    if target.is_dir():
        raise FiddleheadError(f"{path}: cannot be written: it is a folder")
    if target.exists() and not target.is_file():
        raise FiddleheadError(f"{path}: cannot be written: it is a device or a pipe, not a file")
    if target.exists() and not os.access(target, os.W_OK):
        raise FiddleheadError(f"{path}: cannot be written: it is read-only")
    if not target.parent.is_dir():
        raise FiddleheadError(f"{path}: cannot be written: there is no folder {target.parent}")
    return target, target.with_name(f".{os.urandom(8).hex()}.tmp")


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raises now what writing the file `path` would raise later. It changes nothing."""
    with writing_to(path):
        _, draft = _draft_of(path)
        draft.touch()
        draft.unlink()


def make_folder(path: Path) -> None:
    """Makes the folder and those above it, where they are missing."""
    with writing_to(path):
        path.mkdir(parents=True, exist_ok=True)


def prepare_folder(path: Path) -> None:
    """Makes a folder for outputs, and raises now what writing in it would raise later."""
    make_folder(path)
    check_writable(path / f".{os.getpid()}")


@contextmanager
def drafting(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A new, empty file that takes the place of `path` in one step, once the block ends well.

    A killed process leaves the earlier file whole.
    """
    with writing_to(path):
        target, draft = _draft_of(path)
        draft.touch(target.stat().st_mode & 0o777 if target.exists() else 0o666, exist_ok=False)
        try:
            yield draft
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def replacing(path: str | os.PathLike[str], *, durable: bool = True) -> Iterator[BinaryIO]:
    """A draft of `path`, open for writing. With `durable`, the earlier file also outlasts a power cut."""
    with drafting(path) as draft, draft.open("wb") as file:
        yield file
        if durable:
            file.flush()
            os.fsync(file.fileno())


def write_atomically(path: str | os.PathLike[str], content: bytes, *, durable: bool = True) -> None:
    with replacing(path, durable=durable) as file:
        file.write(content)
