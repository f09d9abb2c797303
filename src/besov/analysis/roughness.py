"""How smooth a sample is, from the decay of its Faber–Schauder coefficients.

Along an axis a coefficient is f(x) − (f(x − h) + f(x + h))/2, and its mean square falls as h^2α for α < 2.
Taking it at every node, not only the dyadic ones, lowers the variance and suits a grid of any size.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import ArrayLike

from besov.arrays import Floats, as_floats
from besov.errors import InputError

FEWEST_NODES = 32
_MOST_LEVELS, _MOST_SLABS, _THINNEST_SLAB = 5, 32, 4
# Second differences see no more smoothness than this.
_SATURATED = 2.0
# Standard errors by which two exponents must differ to be told apart.
_DISTINCT = 4


class _Slope(NamedTuple):
    """The estimate along one axis, and what it becomes when each slab of the grid is left out."""

    value: float
    without: dict[int, Floats]  # by the axis that the slabs divide
    std: float


def measured_smoothness(sample: ArrayLike, axis: int | Sequence[int] | None) -> tuple[float, float]:
    """Return the smoothness along the roughest axes, and its standard error by a jackknife over slabs."""
    values = as_floats(sample, "The sample")
    axes = _grid_axes(sample, values.shape, axis)
    if np.isinf(values).any() or np.isnan(values).all():
        raise InputError("The sample has infinite values, or none at all. Give numbers, with NaN for gaps.")
    single = getattr(sample, "dtype", None) == np.float32
    rounding = 4 * float(np.finfo(np.float32 if single else np.float64).eps)
    values = values / (np.nanmax(np.abs(values)) or 1)
    slopes = {along: slope for along in axes if (slope := _slope(values, along, axes, rounding))}
    if not slopes:
        return _SATURATED, 0.0
    along, roughest = min(slopes.items(), key=lambda item: item[1].value)
    alike = [
        slope
        for slope in slopes.values()
        if slope.value - roughest.value <= _DISTINCT * math.hypot(slope.std, roughest.std)
    ]
    continuous = any(slope.value > _DISTINCT * slope.std for slope in slopes.values())
    if axis is None and continuous and roughest.value < _DISTINCT * roughest.std:
        others = tuple(other for other in axes if other != along)
        raise InputError(
            f"The sample shows no continuity along axis {along}. If that axis holds realisations, pass "
            f"axis={others}. If it is part of the grid, pass axis={axes}."
        )
    errors = [_jackknife(np.mean([slope.without[cut] for slope in alike], axis=0)) for cut in axes]
    return float(np.mean([slope.value for slope in alike])), max(errors)


def _grid_axes(sample: Any, shape: tuple[int, ...], axis: int | Sequence[int] | None) -> tuple[int, ...]:
    if axis is None:
        names = getattr(sample, "dims", shape)
        axes = tuple(
            i for i, count in enumerate(shape) if count >= FEWEST_NODES and names[i] != "realization"
        )
    else:
        try:
            axes = normalize_axis_tuple(axis, len(shape))
        except (TypeError, ValueError):
            raise InputError(f"axis={axis!r} does not name axes of a sample of shape {shape}.") from None
    if not axes or min(shape[along] for along in axes) < FEWEST_NODES:
        raise InputError(
            f"The sample has shape {shape}, but an exponent needs {FEWEST_NODES} values along an axis."
        )
    return axes


def _slope(values: Floats, along: int, axes: tuple[int, ...], rounding: float) -> _Slope | None:
    """Regress on the finest levels, weighted by their size. A straight line has no slope to measure."""
    lines = np.moveaxis(values, along, 0)
    levels = np.arange(np.clip(int(math.log2(len(lines) / FEWEST_NODES)), 2, _MOST_LEVELS))
    sizes = 0.5 ** (len(axes) * levels)
    centred = levels - np.average(levels, weights=sizes)
    contrast = sizes * centred / (2 * np.sum(sizes * centred**2))
    value = 0.0
    without: dict[int, Floats] = dict.fromkeys(axes, np.zeros(1))
    for lag, weight in zip(2**levels, contrast, strict=True):
        squares = np.full_like(values, np.nan)
        inner = np.moveaxis(squares, along, 0)[lag:-lag]
        inner[:] = (lines[lag:-lag] - (lines[: -2 * lag] + lines[2 * lag :]) / 2) ** 2
        known = ~np.isnan(squares)
        squares[~known] = 0
        for cut in axes:
            totals, counts = _by_slab(squares, cut), _by_slab(known, cut)
            if counts.sum() - counts.max() < FEWEST_NODES / 2:
                raise InputError(f"The sample has too few runs of neighbouring values along axis {along}.")
            if totals.sum() <= rounding**2 * counts.sum():
                return None
            rest = (totals.sum() - totals) / (counts.sum() - counts)
            without[cut] = without[cut] + weight * np.log2(np.maximum(rest, rounding**2))
        value += weight * math.log2(totals.sum() / counts.sum())
    return _Slope(value, without, _jackknife(without[along]))


def _by_slab(numbers: Any, cut: int) -> Floats:
    profile = numbers.sum(axis=tuple(axis for axis in range(numbers.ndim) if axis != cut))
    count = min(_MOST_SLABS, len(profile) // _THINNEST_SLAB)
    return np.add.reduceat(profile, np.arange(count) * len(profile) // count)


def _jackknife(without: Floats) -> float:
    return math.sqrt((len(without) - 1) * np.var(without))
