"""Counts and functions that users pass in, and arrays handed back."""

from collections.abc import Callable
from numbers import Integral
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from besov.arrays import Floats, as_floats
from besov.errors import InputError

Array = TypeVar("Array", bound=NDArray[Any])


def as_count(value: object, name: str, least: int = 0) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}.")
    return int(value)


def evaluated(function: Callable[[Floats], ArrayLike], points: Floats, name: str) -> Floats:
    """Return a user's function at the points, having checked that it gives one finite number for each."""
    if not callable(function):
        raise InputError(f"{name} must be callable on an array of points, not {type(function).__name__}.")
    values = as_floats(function(points.copy()), f"{name}'s result")
    if values.shape not in ((), (len(points),), (len(points), 1)):
        raise InputError(
            f"{name} gave shape {values.shape} for points of shape {points.shape}. Return one number per row."
        )
    values = np.broadcast_to(values.ravel(), len(points))
    if not np.isfinite(values[worst := np.isfinite(values).argmin()]):
        raise InputError(f"{name} is {values[worst]} at {points[worst]}. It must be finite.")
    return values


def frozen(array: Array) -> Array:
    array.flags.writeable = False
    return array
