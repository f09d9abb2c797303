"""Numbers that stand for no value."""

import math
from collections.abc import Sequence

import numpy as np

from besov.arrays import Floats
from besov.io.notation import NO_FILL, Notation
from besov.io.numbers import to_number
from besov.io.table import Mask

_NINES = [float("9" * whole + "." + "9" * part) for whole in range(2, 10) for part in range(4)][1:]
_USUAL_FILLS = (
    *(sign * fill for sign in (1, -1) for fill in (*_NINES, 7777, 8888, 32767, 2**31 - 1)),
    *(-99, -32768, 65535, -(2**31)),
)
# These are often measured too, so they count only this many standard deviations beyond the rest.
_SHORT_FILLS, _FAR = (99, -9, -9.9, -9.99), 5
# NetCDF's and GDAL's fills are 1e20 and beyond, and are printed to any number of digits.
_HUGE_FILL = 1e20
# From this size on, a fill is evident even among measurements that reach as far.
_LONG_FILL, _MOST_BY_CHANCE = 999, 3
_FEWEST_TO_JUDGE = 3


def declared_fills(numbers: Floats, notation: Notation) -> Mask:
    """Mark the numbers that the user has called missing."""
    return _among(numbers, _declared(notation))


def suspect_fills(numbers: Floats, notation: Notation) -> Mask:
    """Mark the numbers that are often used for "no value" and lie well outside all the others."""
    # Whatever lies outside all the others includes the lowest or the highest, and most columns end there.
    ends = np.array([np.fmin.reduce(numbers, initial=np.inf), np.fmax.reduce(numbers, initial=-np.inf)])
    if NO_FILL in map(str.lower, notation.missing) or not np.any(_candidates(ends, notation)):
        return np.zeros(len(numbers), bool)
    usual, short = _candidates(numbers, notation)
    others = numbers[~(usual | short | np.isnan(numbers))]
    if not len(others):
        return np.zeros(len(numbers), bool)
    largest = np.abs(others).max()
    # Measurements that are themselves huge pass the mark for huge fills in the ordinary way.
    if largest > _HUGE_FILL / 1000:
        usual &= np.abs(numbers) > 1e9 * _HUGE_FILL
    beyond = np.maximum(others.min() - numbers, numbers - others.max())
    margin = others.std() if len(others) >= _FEWEST_TO_JUDGE else 5 * largest
    return (usual & (beyond > margin)) | (short & (beyond > _FAR * margin))


def suspect_values(numbers: Floats, notation: Notation) -> Mask:
    """Mark `suspect_fills`, and long fills that alone are negative or are far commoner than other values."""
    suspects = suspect_fills(numbers, notation)
    long = np.abs(numbers) >= _LONG_FILL
    long[long] = _among(numbers[long], _USUAL_FILLS)
    others = numbers[~(long | np.isnan(numbers))]
    if NO_FILL in map(str.lower, notation.missing) or not len(others):
        return suspects
    for fill, count in zip(*np.unique(numbers[long], return_counts=True), strict=True):
        # Rounding and clustering repeat real values too, so a fill must stand out from those near it.
        near = np.unique(others[np.abs(others - fill) < abs(fill) / 5], return_counts=True)[1]
        if fill < 0 <= others.min() or count > _MOST_BY_CHANCE * near.max(initial=1):
            suspects |= numbers == fill
    return suspects


def _candidates(numbers: Floats, notation: Notation) -> tuple[Mask, Mask]:
    """Mark the usual fills, and the short ones."""
    usual = _among(numbers, [*_USUAL_FILLS, *_declared(notation)]) | (np.abs(numbers) >= _HUGE_FILL)
    return usual, _among(numbers, _SHORT_FILLS) & ~usual


def _declared(notation: Notation) -> list[float]:
    return [number for text in notation.missing if not math.isnan(number := to_number(text))]


def _among(numbers: Floats, fills: Sequence[float]) -> Mask:
    """Mark the fills, also where a file has held them in single precision."""
    with np.errstate(over="ignore"):
        return np.isin(numbers, np.concatenate([fills, np.array(fills, np.float32)]))
