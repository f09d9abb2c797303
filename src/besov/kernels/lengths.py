"""A kernel's `length`: a number, one per axis or factor, or a matrix. Entries that are `None` are estimated.

A matrix L measures the distance from x to y as |L⁻¹(x − y)|, so a diagonal one is a length per axis.
"""

import math
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from besov.arrays import Floats, as_floats, as_number
from besov.covariances.product import check_matrix, lengths_by_direction, owners
from besov.domains import Domain
from besov.domains.directions import Stretched, directions, factors, per_column
from besov.errors import InputError
from besov.kernels.survey import Search, Spans, Survey, measure_spans

OpenLength = float | tuple[float | None, ...] | tuple[tuple[float | None, ...], ...] | None

# The field may vary much faster along one axis than the spacing suggests, and not at all along another.
_SHORTER, _LONGER = 100, 100
# The shears of an estimated matrix are the logarithms of what is searched for, so they take either sign.
_SHEAR = Search(1.0, math.exp(-100), math.exp(100))
_WORST_CONDITION = 1e12


def read(length: Any, name: str) -> OpenLength:
    """Return a checked length as a float, None, or tuples of those."""
    entries = np.array(length, dtype=object)
    if entries.ndim == 0:
        return None if length is None else as_number(length, name)
    if entries.ndim == 1 and entries.size:
        return tuple(
            None if entry is None else as_number(entry, f"Each entry of {name}") for entry in entries
        )
    if entries.shape != (len(entries),) * 2 or not entries.size:
        raise InputError(
            f"{name} has shape {entries.shape}. Give a number, one per axis, or a square matrix."
        )
    if all(entry is None for entry in entries.flat):
        return tuple(map(tuple, entries))
    matrix = as_floats(entries, name)
    if not np.isfinite(matrix).all():
        raise InputError(
            f"The matrix that is {name} must hold finite numbers, or None throughout to estimate it."
        )
    sizes = np.abs(matrix).max(axis=1, keepdims=True)
    if not sizes.all() or np.linalg.cond(matrix / sizes) > _WORST_CONDITION:
        raise InputError(
            f"The matrix that is {name} is singular. Its columns must be independent directions."
        )
    return tuple(map(tuple, matrix.tolist()))


def is_open(value: object) -> bool:
    return any(map(is_open, value)) if isinstance(value, tuple) else value is None


def searches(length: OpenLength, survey: Survey, stretch: float) -> dict[str, Search]:
    """Return where to look for each open entry. On a product, `None` stands for one length per factor."""
    if not is_open(length):
        return {}
    domain, parts = survey.domain, factors(survey.domain)
    if length is None and len(parts) == 1:
        return {"length": survey.spans.lengths(stretch)}
    entries = length if isinstance(length, tuple) else (None,) * len(parts)
    shears = {}
    if isinstance(entries[0], tuple):
        check_matrix(domain, len(entries))
        shears = {f"shear {row} {column}": _SHEAR for row in range(len(entries)) for column in range(row)}
    if len(owners(domain, len(entries))) == len(entries):
        parts = directions(domain)
    ranges = [own.spans.lengths(stretch) for own in survey.split(parts)]
    return shears | {
        f"length {index}": Search(own.start, own.low / _SHORTER, own.high * _LONGER)
        for index, (entry, own) in enumerate(zip(entries, ranges, strict=True))
        if is_open(entry)
    }


def filled(length: OpenLength, values: Mapping[str, float]) -> Any:
    """Return the length with a value for each of its `searches`."""
    if length is None:
        count = sum(name.startswith("length ") for name in values)
        return filled((None,) * count, values) if count else values["length"]
    if not isinstance(length, tuple) or not is_open(length):
        return length
    entries = [values[f"length {index}"] if is_open(entry) else entry for index, entry in enumerate(length)]
    if not isinstance(length[0], tuple):
        return tuple(entries)
    # Each row keeps its own length, which is how far the ellipse of unit distance reaches along that axis.
    matrix = np.eye(len(length))
    for row, column in zip(*np.tril_indices(len(length), -1), strict=True):
        matrix[row, column] = math.log(values[f"shear {row} {column}"])
    return matrix * (np.array(entries) / np.linalg.norm(matrix, axis=1))[:, None]


def as_values(length: Floats, names: Collection[str]) -> dict[str, float]:
    """Undo `filled` for the searches with these names. A single length stands for all of them."""
    entries = [name for name in names if name.startswith("length")]
    matrix = length if length.ndim == 2 else length * np.eye(len(entries))
    values = dict(zip(entries, np.linalg.norm(matrix, axis=1).tolist(), strict=True))
    for row, column in zip(*np.tril_indices(len(matrix), -1), strict=True):
        if (name := f"shear {row} {column}") in names:
            values[name] = math.exp(matrix[row, column] / matrix[row, row])
    return values


def spans_in_lengths(survey: Survey, length: Any) -> Spans:
    """Return the spans of the sites, with the length as their unit."""
    if isinstance(length, float):
        return Spans(survey.spans.spacing / length, survey.spans.extent / length)
    sample = in_lengths(survey.domain, length, survey.sample)[0]
    space = survey.domain
    if np.ndim(length) == 1:
        space = Stretched(space, 1 / lengths_by_direction(space, length))
    return measure_spans([space], [sample], survey.sites)[0]


def in_lengths(domain: Domain, length: Any, positions: Floats) -> tuple[Floats, Floats]:
    """Return the positions and their periods with the length as their unit."""
    if np.ndim(length) == 2:
        return np.linalg.solve(length, positions.T).T, domain.wraps
    units = per_column(domain, lengths_by_direction(domain, length))
    return positions / units, domain.wraps / units
