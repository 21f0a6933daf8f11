"""A model's header and arrays, to and from its file. The container and its checksum are the core's."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fiddlehead import _core
from fiddlehead.classes import ClassInfo
from fiddlehead.errors import ModelError
from fiddlehead.schema import MismatchError, conform

Arrays = dict[str, NDArray[Any]]

DTYPES = {"U8": "u1", "I8": "i1", "I16": "<i2", "I32": "<i4", "I64": "<i8", "F32": "<f4", "F64": "<f8"}
MAX_MODEL_BYTES = 1 << 30
# The core has the same limit, but sees a file only once all of it is in memory.
MAX_HEADER_BYTES = 8 << 20
MAX_CLASSES = 4096


@dataclass(frozen=True, kw_only=True)
class Header:
    """Everything in a model file but its arrays."""

    method: str
    classes: Sequence[ClassInfo]
    settings: Mapping[str, Any]
    white: float | None
    parameters: dict[str, Any]


def damaged(cause: object) -> ModelError:
    return ModelError(f"not a fiddlehead model, or a damaged one: {cause}")


def pack(header: Header, arrays: Arrays) -> bytes:
    names = {np.dtype(code): name for name, code in DTYPES.items()}
    raw = {name: (names[array.dtype], list(array.shape), array.tobytes()) for name, array in arrays.items()}
    return _core.pack(json.dumps(asdict(header)), raw)


def _is_sound(info: ClassInfo) -> bool:
    sized = info.min_size > 0 and 0 <= info.sizes[0] <= info.sizes[1] and 1e-3 <= info.aspect <= 1e3
    return sized and 0 <= info.min_score <= 1 and 0 <= info.symmetry <= 360


def contents(content: bytes) -> tuple[dict[str, Any], Arrays]:
    """The header as it stands, and the arrays."""
    text, raw = _core.unpack(content)
    if strange := [name for name, (dtype, _, _) in raw.items() if dtype not in DTYPES]:
        raise damaged(f"its array {strange[0]} is of an unknown type")
    arrays = {name: np.frombuffer(data, DTYPES[kind]).reshape(shape) for name, (kind, shape, data) in raw.items()}
    return json.loads(text), arrays


def unpack(content: bytes) -> tuple[Header, Arrays]:
    """The header, with every field of the right type and range, and the arrays."""
    fields, arrays = contents(content)
    if isinstance(fields.get("classes"), list) and len(fields["classes"]) > MAX_CLASSES:
        raise damaged(f"it claims more than the limit of {MAX_CLASSES} classes")
    try:
        header: Header = conform(fields, Header)
    except MismatchError as error:
        raise damaged(f"its header {error}") from error
    if not 0 < len({info.name for info in header.classes}) == len(header.classes):
        raise damaged("its classes are missing or repeated")
    if unsound := [info.name for info in header.classes if not _is_sound(info)]:
        raise damaged(f"the sizes, threshold or symmetry of class {unsound[0]!r} are out of range")
    if header.white is not None and header.white <= 0:
        raise damaged(f"its white level is {header.white}")
    return header, arrays


def _starts_like_a_model(start: bytes) -> bool:
    """Safetensors opens with the header's length, in 8 bytes of which the last 4 are zero, then the header's brace."""
    return start[4:9] == b"\0\0\0\0{"


def is_meant(path: Path) -> bool:
    """Whether `path` is a model, or is named like one, as opposed to labels."""
    try:
        with path.open("rb") as file:
            return path.suffix == ".model" or _starts_like_a_model(file.peek())
    except OSError:
        return path.suffix == ".model"


def read(path: str | os.PathLike[str]) -> bytes:
    """The contents of a model file. Any other file is refused before it is read."""
    try:
        if Path(path).is_dir():
            raise ModelError("is a folder, but a model file is expected here")
        with Path(path).open("rb") as file:
            if os.fstat(file.fileno()).st_size > MAX_MODEL_BYTES:
                raise ModelError(f"it is larger than the limit for a model, {MAX_MODEL_BYTES} bytes")
            if not _starts_like_a_model(file.peek()):
                raise damaged("it does not start like one")
            if int.from_bytes(file.peek()[:8], "little") > MAX_HEADER_BYTES:
                raise damaged(f"its header claims more than the limit of {MAX_HEADER_BYTES} bytes")
            return file.read()
    except OSError as error:
        raise ModelError(f"cannot be read: {error.strerror}") from error
