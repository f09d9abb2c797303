"""The door: what users pass to `fit` is checked and converted here, once."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from besov.arrays import Floats, Indices, as_floats, require
from besov.domains import Domain
from besov.errors import InputError

# Squares of the values must stay within double precision.
_SMALLEST_VALUE, _LARGEST_VALUE = 1e-100, 1e100


@dataclass(frozen=True, eq=False)
class Measurements:
    """The rows that a fit uses. The arrays are private, read-only copies."""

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


def read_measurements(
    domain: Domain,
    points: ArrayLike,
    values: ArrayLike,
    error_std: ArrayLike | None,
    covariates: ArrayLike | None,
) -> tuple[Measurements, Indices]:
    """Return the rows that have a value, and the indices of those that have none."""
    values = as_floats(values, "values")
    if values.ndim > 1:
        raise InputError(f"values has shape {values.shape}, but must be (n,). Fit one column at a time.")
    values = values.reshape(-1)
    points = domain.shaped(points, "points")
    _require_length(values, "values", len(points))
    missing = np.isnan(values)
    if missing.all():
        raise InputError("There are no values to fit: the input is empty, or every value is missing.")
    require(
        missing | (np.abs(values) < _LARGEST_VALUE),
        f"The value is infinite or beyond {_LARGEST_VALUE:g} in {{rows}}. Fix it, or mark it missing (NaN).",
    )
    if 0 < max(np.nanmax(values), -np.nanmin(values)) < _SMALLEST_VALUE:
        raise InputError(f"Every value is within {_SMALLEST_VALUE:g} of zero. Give them in a smaller unit.")
    # Rows without a value are left out, so nothing else in them is held against the input.
    filled = np.where(missing[:, None], points[missing.argmin()], points) if missing.any() else points
    try:
        domain.check(filled)
    except InputError as error:
        raise InputError(error.template, [row for row in error.rows if not missing[row]]) from None
    everything = Measurements(
        points.view(),
        values.view(),
        read_errors(error_std, len(values), missing).view(),
        read_covariates(covariates, len(values), missing).view(),
        np.arange(len(values)),
    )
    return everything.where(~missing), np.flatnonzero(missing)


def read_errors(error_std: ArrayLike | None, count: int, unused: NDArray[np.bool_] | bool = False) -> Floats:
    """Return the known error of each of `count` rows."""
    errors = as_floats(0.0 if error_std is None else error_std, "error_std")
    if errors.ndim > 1:
        raise InputError(f"error_std has shape {errors.shape}. Give one number, or one per point.")
    errors = np.broadcast_to(errors, count) if errors.ndim == 0 else errors
    _require_length(errors, "error_std", count)
    require(
        unused | ((errors >= 0) & (errors < _LARGEST_VALUE)),
        "error_std is missing, negative or infinite in {rows}. Give a standard deviation, or 0 for none.",
    )
    return errors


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


def column_names(covariates: ArrayLike | None) -> tuple[str, ...]:
    """Return the names of a table's columns, or nothing for a plain array."""
    names = tuple(getattr(covariates, "columns", ()))
    return names if all(isinstance(name, str) for name in names) else ()


def _require_length(array: Floats, name: str, count: int) -> None:
    if len(array) != count:
        raise InputError(
            f"{name} has {len(array):,} rows for {count:,} points, so {{rows}} cannot be paired. "
            "Give one row per point.",
            range(min(len(array), count), max(len(array), count)),
        )
