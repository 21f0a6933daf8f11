"""Checks the arrays of a model file before anything computes with them."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fiddlehead.model_file import Arrays, damaged


def take(arrays: Arrays, name: str, dtype: DTypeLike, *shape: int | None) -> NDArray[Any]:
    """The array of that name, which must be finite and of that type and shape. None is any length but 0."""
    array = arrays.get(name)
    if array is None or array.dtype != dtype or array.ndim != len(shape) or not np.isfinite(array).all():
        raise damaged(f"its array {name} is missing, not finite, or of the wrong type")
    if not array.size or any(wanted not in (None, length) for wanted, length in zip(shape, array.shape, strict=True)):
        raise damaged(f"its array {name} has the wrong shape, {array.shape}")
    return np.require(array, requirements=["C", "ALIGNED"])
