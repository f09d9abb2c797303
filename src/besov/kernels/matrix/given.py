"""Reading and showing the matrices and functions that kernels are made of."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any

import numpy as np

from besov.arrays import Floats, as_floats
from besov.domains.outputs import Numbers, holds_complex
from besov.errors import InputError
from besov.kernels.base import Kernel, shown

_MOST_SHOWN = 16


def as_numbers(data: Any, name: str) -> Numbers:
    """Return `data` as float64, or as complex128 if it is complex."""
    return np.asarray(data, complex) if holds_complex(data, name) else as_floats(data, name)


def read_array(data: Any, name: str, dimensions: tuple[int, ...], wanted: str, real: bool = False) -> Any:
    """Return a checked array as nested tuples, which a kernel can compare, hash and save."""
    array = as_floats(data, name) if real else as_numbers(data, name)
    if array.ndim not in dimensions or not array.size:
        raise InputError(f"{name} has shape {array.shape}. Give {wanted}.")
    if not np.isfinite(array).all():
        raise InputError(f"{name} has a missing or infinite entry. Give {wanted}.")
    return _nested(array.tolist())


def _nested(items: Any) -> Any:
    return tuple(map(_nested, items)) if isinstance(items, list) else items


def read_facts(facts: Any, name: str, known: tuple[str, ...]) -> tuple[str, ...]:
    """Return what a user states of a function, as one word or several."""
    words = tuple(facts) if isinstance(facts, tuple | list | set) else (facts,)
    if not all(word in known for word in words):
        raise InputError(f"{name} cannot assume {facts!r}. Use any of {', '.join(map(repr, known))}.")
    return tuple(word for word in known if word in words)


def called(function: Callable[[Floats], Any], rows: Floats, name: str) -> Numbers:
    """Return a user's function of some rows, having checked that it gives numbers for each."""
    values = as_numbers(function(rows.copy()), f"The result of {name}")
    if values.shape[:1] != (len(rows),):
        raise InputError(
            f"{name} gave shape {values.shape} for an array of shape {rows.shape}. Return one result per row."
        )
    return values


def require_finite(values: Numbers, rows: Floats, name: str) -> None:
    if not (finite := np.isfinite(values).all(axis=tuple(range(1, values.ndim)))).all():
        raise InputError(
            f"{name} is missing or infinite at {rows[finite.argmin()]}. It must be finite there."
        )


def described(kernel: Kernel) -> str:
    """Return a kernel's repr, with functions by name and large arrays by shape."""
    arguments = [
        (f"{field.name}=" if field.kw_only else "") + _brief(value)
        for field in sorted(fields(kernel), key=lambda field: (field.kw_only, field.name == "scale"))
        if field.init and (value := getattr(kernel, field.name)) != field.default
    ]
    return f"{type(kernel).__name__}({', '.join(arguments)})"


def _brief(value: Any) -> str:
    if callable(value):
        return getattr(value, "__name__", type(value).__name__)
    if isinstance(value, tuple) and callable(value[0]):
        return f"[{', '.join(map(_brief, value))}]"
    if isinstance(value, tuple) and np.size(value) > _MOST_SHOWN:
        return f"<{' × '.join(map(str, np.shape(value)))}>"
    return shown(value)
