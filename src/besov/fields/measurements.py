"""The door: what users pass to `fit` is checked and converted here, once."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from besov.arrays import Floats, Indices, as_floats, as_number, require
from besov.domains import Domain
from besov.errors import InputError

Noise = float | Floats
"""The std of the noise that all measurements share: one number, or one for each output."""

# Squares of the values must stay within double precision.
_SMALLEST_VALUE, _LARGEST_VALUE = 1e-100, 1e100


@dataclass(frozen=True, eq=False)
class Measurements:
    """The rows that a fit uses. The arrays are private, read-only copies.

    With several outputs, `values` and `error_std` are (n, q), and NaN marks what was not measured.
    """

    points: Floats
    values: Floats
    error_std: Floats
    covariates: Floats
    rows: Indices  # where each stood in the input

    def __post_init__(self) -> None:
        for array in vars(self).values():
            if len(array) != len(self.values):
                raise ValueError("the measurements' arrays differ in length")
            array.flags.writeable = False

    def __len__(self) -> int:
        return len(self.values)

    def where(self, kept: NDArray[np.bool_]) -> Self:
        return replace(self, **{name: array[kept] for name, array in vars(self).items()})

    @property
    def observed(self) -> NDArray[np.bool_]:
        """Which outputs each row has, as (n, q). A single output has one column."""
        return ~np.isnan(self.values).reshape(len(self), math.prod(self.values.shape[1:]))

    def output(self, index: int) -> Self:
        """Return the measurements of one output."""
        if self.values.ndim == 1:
            return self
        column = replace(self, values=self.values[:, index], error_std=self.error_std[:, index])
        return column.where(~np.isnan(column.values))

    def without(self, unwanted: NDArray[np.bool_]) -> Self:
        """Return the rows that have a value left once the (n, q) marked ones are gone."""
        values = np.where(unwanted.reshape(self.values.shape), np.nan, self.values)
        return replace(self, values=values).where((self.observed & ~unwanted).sum(axis=1) > 0)


def read_measurements(
    domain: Domain,
    points: ArrayLike,
    values: ArrayLike,
    error_std: ArrayLike | None,
    covariates: ArrayLike | None,
) -> tuple[Measurements, Indices]:
    """Return the rows that have a value, and the indices of those that have none."""
    values = as_floats(values, "values")
    if values.ndim > 2:
        raise InputError(f"values has shape {values.shape}, but must be (n,), or (n, q) for q outputs.")
    values = np.atleast_1d(values)
    points = domain.shaped(points, "points")
    if values.ndim == 2 and len(values) != len(points) == values.shape[1]:
        raise InputError(f"values has shape {values.shape} for {len(points):,} points. Transpose it.")
    _require_length(values, "values", len(points))
    absent = np.isnan(values)
    if absent.all():
        raise InputError("There are no values to fit: the input is empty, or every value is missing.")
    require(
        absent | (np.abs(values) < _LARGEST_VALUE),
        f"The value is infinite or beyond {_LARGEST_VALUE:g} in {{rows}}. Fix it, or mark it missing (NaN).",
    )
    largest = np.abs(values).max(axis=0, where=~absent, initial=0)
    if np.any((largest > 0) & (largest < _SMALLEST_VALUE)):
        raise InputError(f"Every value is within {_SMALLEST_VALUE:g} of zero. Give them in a smaller unit.")
    missing = absent.reshape(len(values), -1).all(axis=1)
    # Rows without a value are left out, so nothing else in them is held against the input.
    filled = np.where(missing[:, None], points[missing.argmin()], points) if missing.any() else points
    try:
        domain.check(filled)
    except InputError as error:
        raise InputError(error.template, [row for row in error.rows if not missing[row]]) from None
    everything = Measurements(
        points.view(),
        values.view(),
        read_errors(error_std, values.shape, absent).view(),
        read_covariates(covariates, len(values), missing).view(),
        np.arange(len(values)),
    )
    return everything.where(~missing), np.flatnonzero(missing)


def read_errors(
    error_std: ArrayLike | None, shape: tuple[int, ...], unused: NDArray[np.bool_] | bool = False
) -> Floats:
    """Return the known error of each value, for values of that shape."""
    errors = as_floats(0.0 if error_std is None else error_std, "error_std")
    if (errors.ndim == 1 and errors.shape != shape[1:]) or errors.shape == shape[:1]:
        _require_length(errors, "error_std", shape[0])
        errors = errors.reshape(-1, *[1] * (len(shape) - 1))
    elif errors.shape not in ((), shape, shape[1:], (1, *shape[1:]), (shape[0], 1)[: len(shape)]):
        each = "point" if len(shape) == 1 else "point, output or value"
        raise InputError(f"error_std has shape {errors.shape}. Give one number, or one per {each}.")
    errors = np.broadcast_to(errors, shape)
    require(
        unused | ((errors >= 0) & (errors < _LARGEST_VALUE)),
        "error_std is missing, negative or infinite in {rows}. Give a standard deviation, or 0 for none.",
    )
    return np.where(unused, 0.0, errors)


def read_noise(noise_std: ArrayLike | None, outputs: tuple[int, ...]) -> Noise | None:
    """Return the common noise as one number, or as one for each output if it was given so."""
    if noise_std is None or not outputs or not np.ndim(noise_std):
        return None if noise_std is None else as_number(noise_std, "noise_std", or_equal=True)
    if np.shape(noise_std) != outputs:
        raise InputError(
            f"noise_std has shape {np.shape(noise_std)}. Give one number, or one for each of the "
            f"{outputs[0]} outputs. Errors that differ from point to point go in error_std."
        )
    return np.array([as_number(each, "noise_std", or_equal=True) for each in np.asarray(noise_std).tolist()])


def read_covariates(
    covariates: ArrayLike | None, count: int, unused: NDArray[np.bool_] | bool = False
) -> Floats:
    """Return a row of covariates for each of `count` points."""
    columns = np.empty((count, 0)) if covariates is None else as_floats(covariates, "covariates")
    if columns.ndim > 2:
        raise InputError(f"covariates has shape {columns.shape}. Give one row per point.")
    if columns.ndim < 2:
        columns = columns.reshape((1, -1) if count == 1 else (-1, 1))
    _require_length(columns, "covariates", count)
    require(
        np.logical_or(unused, np.isfinite(columns).all(axis=1)),
        "A covariate is missing or infinite in {rows}. Fill it in, or leave the row out.",
    )
    return columns


def column_names(table: ArrayLike | None) -> tuple[str, ...]:
    """Return the names of a table's columns, or nothing for a plain array."""
    names = tuple(getattr(table, "columns", ()))
    return names if all(isinstance(name, str) for name in names) else ()


def _require_length(array: Floats, name: str, count: int) -> None:
    if len(array) != count:
        raise InputError(
            f"{name} has {len(array):,} rows for {count:,} points, so {{rows}} cannot be paired. "
            "Give one row per point.",
            range(min(len(array), count), max(len(array), count)),
        )
