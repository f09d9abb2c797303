"""Array types, and the conversion of what users pass into them."""

import math
import sys
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from besov.errors import InputError

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.signedinteger[Any]]


def as_floats(data: ArrayLike, name: str) -> Floats:
    """Return `data` as float64, with masked entries as NaN. It may share memory with `data`."""
    try:
        array = np.asanyarray(data)
        if array.dtype.kind in "cmM":
            raise TypeError(f"got {array.dtype}")
        if array.dtype == object and (pandas := sys.modules.get("pandas")):
            array = np.where(pandas.isna(array) | np.ma.getmask(array), np.nan, array)
        return np.asarray(np.ma.filled(array.astype(np.float64, copy=False), np.nan))
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of real numbers ({error}).") from None


def require(good: NDArray[np.bool_], message: str) -> None:
    """Raise `message` about the rows in which `good` is not true throughout."""
    if not good.all():
        raise InputError(message, np.flatnonzero(~good.reshape(len(good), -1).all(axis=1)))


def as_number(
    value: Any, name: str, *, above: float = 0.0, or_equal: bool = False, infinite: bool = False
) -> float:
    """Return a parameter as a float, having checked its range."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    number = float(value) if isinstance(value, Real) else math.nan
    if not (number > above or (or_equal and number == above)) or (math.isinf(number) and not infinite):
        kind = "a number" if infinite else "a finite number"
        raise InputError(f"{name} must be {kind} {'≥' if or_equal else '>'} {above:g}, not {value!r}.")
    return number


def slices(count: int, size: int) -> list[slice]:
    """Cut range(count) into consecutive slices of at most `size`."""
    size = max(size, 1)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
